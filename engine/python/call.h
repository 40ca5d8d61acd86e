#pragma once

// Running a Python step, in this process's child or as a job. During a call the child sends:
//
//   fetch   name: an attachment. The answer's payload is its bytes.
//   read    name: an input. The answer is "more" or "last", with a chunk of rows, and as its detail
//           the rows (u32le) at which a key starts.
//   rows    name: an output, payload: more of its rows
//   object  name: an output, detail: an encoding, payload: more of its bytes
//   file    name: an output, detail: a path within its product, payload: more of that file

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/python/conversation.h"
#include "engine/table/table_node.h"

namespace weir {
class Context;
}  // namespace weir

namespace weir::python {

// What a child takes whole, and only if it does not hold it yet.
using Attachment = std::variant<std::shared_ptr<const std::string>, std::shared_ptr<arrow::Table>>;

struct Call {
  Request request;
  std::map<std::string, Attachment> attachments;
  std::map<std::string, SchemaRef> declared;  // By output: its contract's columns.
};

struct Encoded {
  std::string encoding;
  std::string bytes;
};
// What a serializer wrote. The empty path is the product itself, if that is one file.
using Files = std::map<std::string, std::string>;
using Result = std::variant<std::shared_ptr<arrow::Table>, TableNode, Encoded, Files>;
// By output. One that got nothing, and declares no columns, is missing.
using Results = std::map<std::string, Result>;

// Once, with no job and no retry. `check` is as in Converse().
absl::StatusOr<Results> CallHere(const Call& call, const std::function<absl::Status()>& check);

struct Job {
  std::string label;
  std::vector<std::pair<std::string, TableNode>> inputs;  // That the child reads in chunks.
  // Then there is one input, and a call for each partition that has rows. Otherwise one task makes
  // one call.
  bool is_partitioned = false;
  Fields key;
};

// Runs the job now, since only its results tell their schemas. The executors keep the tables, on
// disk if need be, while a node refers to them. Returns nothing if no partition had rows.
absl::StatusOr<std::optional<Results>> CallInJob(Context& context, const Call& call,
                                                 const Job& job);

}  // namespace weir::python
