#include "engine/driver/report.h"

#include <algorithm>

#include "serde/codec.h"

namespace weir {

std::string ReportJson(Report report) {
  std::ranges::sort(report.stages, {}, &Report::StageEntry::stage);
  return serde::ToJson(serde::Describe<Report>(), &report) + "\n";
}

}  // namespace weir
