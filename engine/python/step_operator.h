#pragma once

#include <map>
#include <string>

#include "engine/python/call.h"

namespace weir::python {

// The node that makes a job's calls, and yields their results as in pieces.h.
TableNode CallNode(const Request& request, const std::map<std::string, BlobRef>& attachments,
                   const Job& job);

}  // namespace weir::python
