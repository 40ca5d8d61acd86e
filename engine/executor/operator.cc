#include "engine/executor/operator.h"

#include <exception>
#include <new>
#include <stdexcept>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/shuffle/cancellation.h"
#include "serde/status.h"

namespace weir {
namespace {

thread_local const Operator* current = nullptr;

struct StatusException : std::runtime_error {
  explicit StatusException(const absl::Status& error)
      : std::runtime_error(std::string(error.message())) {}
};

std::vector<OperatorFactory>& Factories() {
  static absl::NoDestructor<std::vector<OperatorFactory>> factories;
  return *factories;
}

}  // namespace

std::string RecordCursor::Describe() const {
  constexpr size_t kMostBytes = 300;
  if (failed_on.has_value()) return *failed_on;
  if (batch == nullptr || row >= batch->size()) return "";
  try {
    const std::string record = batch->Describe(row);
    return record.size() > kMostBytes ? record.substr(0, kMostBytes) + "..." : record;
  } catch (const std::exception&) {
    return "";  // The record itself may be what is wrong.
  }
}

Operator::Operator(OperatorSetup& setup)
    : spec_(setup.spec),
      index_(setup.index),
      task_(setup.task),
      workspace_(setup.workspace),
      inputs_(std::move(setup.inputs)) {}

void Operator::Open(uint32_t begin, uint32_t end) {
  for (const auto& input : inputs_) input->Open(begin, end);
}

const Operator* Operator::SwitchTo(const Operator* next) {
  thread_local int64_t since = 0;
  const int64_t now = absl::GetCurrentTimeNanos();
  if (current != nullptr) current->stats().nanoseconds += now - since;
  since = now;
  return std::exchange(current, next);
}

template <typename Body>
absl::Status Operator::Guarded(Body body) {
  const absl::Cleanup restore = [outer = SwitchTo(this)] { SwitchTo(outer); };
  try {
    return body();
  } catch (...) {
    return Failure();
  }
}

absl::Status Operator::Produce(uint32_t partition, BatchSink emit) {
  return Guarded([&] {
    return Run(partition, [&](Batch& batch) {
      WEIR_RETURN_IF_ERROR(workspace_.cancellation->Check());
      stats().rows += static_cast<int64_t>(batch.size());
      return batch.empty() ? absl::OkStatus() : emit(batch);
    });
  });
}

absl::Status Operator::Finish() {
  return Guarded([&] { return Commit(); });
}

absl::Status Operator::Pull(size_t input, uint32_t partition, BatchSink consume) {
  return inputs_[input]->Produce(partition, [&](Batch& batch) {
    pulled_ = input == 0 ? &batch : nullptr;
    const absl::Cleanup forget = [&] { pulled_ = nullptr; };
    return Guarded([&] { return consume(batch); });
  });
}

absl::Status Operator::Failure() const {
  absl::StatusCode code = absl::StatusCode::kUnknown;
  std::string what;
  try {
    throw;
  } catch (const StatusException& error) {
    what = absl::StrCat("failed: ", error.what());
  } catch (const std::bad_alloc&) {
    code = absl::StatusCode::kResourceExhausted;
    what = "ran out of memory";
  } catch (const std::exception& error) {
    what = absl::StrCat("threw: ", error.what());
  } catch (...) {
    what = "threw something that is not a std::exception";
  }
  const std::string_view label = spec_.label.empty() ? "reading" : std::string_view(spec_.label);
  return {code, absl::StrCat(label, " ", what, DescribeRecord())};
}

std::string Operator::DescribeRecord() const {
  const std::string record = cursor_.Describe();
  if (record.empty()) return "";
  const size_t row = cursor_.row;
  const std::string origin = cursor_.batch == pulled_ ? inputs_[0]->Origin(row) : "";
  return absl::StrCat("\n  record: ", record, origin.empty() ? "" : "\n  from: ", origin);
}

void Operator::Resume() const { SwitchTo(this); }

const Operator* Operator::Current() { return current; }

void ThrowStatus(const absl::Status& error) { throw StatusException(error); }

FactoryId RegisterFactory(OperatorFactory factory) {
  Factories().push_back(factory);
  return Factories().size() - 1;
}

OperatorFactory FindFactory(FactoryId id) { return Factories().at(id); }

}  // namespace weir
