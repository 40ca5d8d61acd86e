#include "engine/dataset/context.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/dataset/dataset.h"
#include "engine/dataset/input_patterns.h"
#include "engine/driver/driver.h"
#include "engine/driver/interrupt.h"
#include "engine/io/output.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir {
namespace {

std::vector<std::string> InputPatterns(const std::vector<Output>& outputs) {
  std::vector<NodeRef> roots;
  roots.reserve(outputs.size());
  for (const Output& output : outputs) roots.push_back(output.sink.node);
  return internal::InputPatterns(roots);
}

absl::Status CheckDestinationsApart(const std::vector<Output>& outputs) {
  std::vector<std::string> seen;
  for (const Output& output : outputs) {
    if (!output.sink.writes_parts) continue;
    std::error_code ignored;  // Staging reports a path that cannot be used.
    const std::filesystem::path absolute = std::filesystem::absolute(output.destination, ignored);
    const std::string path = std::filesystem::weakly_canonical(absolute, ignored) / "";
    for (const std::string& other : seen) {
      if (path.starts_with(other) || other.starts_with(path)) {
        return absl::InvalidArgumentError(absl::StrCat("two outputs of one job overlap, ", other,
                                                       " and ", path,
                                                       "; give each its own folder"));
      }
    }
    seen.push_back(path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Create(Options options,
                                                         const std::vector<std::string>& argv) {
  options.in_process |= options.in_memory;
  WEIR_RETURN_IF_ERROR(CheckOptions(options));
  WEIR_RETURN_IF_ERROR(serde::CheckRegistry());
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<Driver> driver, Driver::Start(options, argv));
  return std::unique_ptr<Context>(new Context(std::move(options), std::move(driver)));
}

Context::Context(Options options, std::unique_ptr<Driver> driver)
    : options_(std::move(options)), driver_(std::move(driver)) {}

Context::~Context() = default;

Dataset<std::string_view> Context::ReadLines(std::string pattern, internal::Where where) {
  return {*this, internal::LinesNode(where, std::move(pattern))};
}

Dataset<int64_t> Context::Range(int64_t end, internal::Where where) {
  return Range(0, end, std::nullopt, where);
}

Dataset<int64_t> Context::Range(int64_t begin, int64_t end, std::optional<int64_t> partitions,
                                internal::Where where) {
  return {*this, internal::RangeNode(where, begin, end, partitions)};
}

Counter Context::Counter(std::string name) {
  return {this, std::make_shared<const std::string>(std::move(name))};
}

absl::StatusOr<BlobRef> Context::NewBlob(const serde::TypeDescriptor& type, const void* value) {
  try {
    const int64_t start = absl::GetCurrentTimeNanos();
    std::string bytes = serde::EncodeRecord(type, value, {});
    driver_->NoteEncoded(type, "broadcast",
                         {1, std::ssize(bytes), absl::GetCurrentTimeNanos() - start});
    return driver_->NewBlob(std::move(bytes));
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("a broadcast cannot be encoded: ", error.what()));
  }
}

absl::Status Context::Run(std::vector<Output> outputs) {
  const ActionScope action;
  WEIR_RETURN_IF_ERROR(CheckDestinationsApart(outputs));
  const std::vector<std::string> inputs = InputPatterns(outputs);
  std::vector<Sink> sinks;
  std::vector<std::optional<OutputFolder>> folders(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    Sink& sink = sinks.emplace_back(outputs[i].sink);
    if (!sink.writes_parts) continue;
    WEIR_ASSIGN_OR_RETURN(folders[i], OutputFolder::Stage(outputs[i].destination, inputs));
    sink.node = std::make_shared<Node>(*sink.node);
    sink.node->op.parameters = folders[i]->staging_path();
  }
  WEIR_ASSIGN_OR_RETURN(std::vector<StageResult> results, driver_->Run(sinks));
  for (size_t i = 0; i < outputs.size(); ++i) {
    WEIR_RETURN_IF_ERROR(folders[i].has_value()
                             ? folders[i]->Commit(results[i].attempts, outputs[i].extension)
                             : outputs[i].deliver(*this, std::move(results[i].results)));
  }
  return absl::OkStatus();
}

absl::Status Context::WriteReport(const absl::Status& outcome) {
  Watch* const watch = driver_->watch();
  return watch == nullptr ? absl::OkStatus() : watch->Conclude(outcome);
}

int64_t Counter::value() const {
  if (context_ == nullptr) ThrowMisuse();
  return context_->driver_->Counter(*name_);
}

void Counter::ThrowMisuse() {
  throw std::logic_error(
      "a weir::Counter is added to in a function that gets it as an argument, and read on the "
      "driver");
}

namespace internal {

std::string_view Retain(Context& context, std::string bytes) {
  const std::scoped_lock lock(context.retained_mu_);
  return context.retained_.emplace_front(std::move(bytes));
}

Driver& DriverOf(Context& context) { return *context.driver_; }

void SetCacheLevel(Context& context, Node& node, std::optional<CacheLevel> level) {
  DriverOf(context).SetCacheLevel(node, level);
}

}  // namespace internal
}  // namespace weir
