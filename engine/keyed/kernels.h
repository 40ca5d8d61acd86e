#pragma once

// The per-record loops that a record type supplies to the keyed operators. All else (hashing,
// tables, sorting, spilling) is compiled once and knows no type.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/keyed/keys.h"
#include "engine/storage/batch.h"

namespace weir {

// Folds rows into one accumulated row for each key.
class AggregateKernel {
 public:
  virtual ~AggregateKernel() = default;

  virtual KeyReader& input_keys() = 0;
  virtual KeyReader& group_keys() = 0;
  // True if an input row is a valid accumulated row.
  virtual bool input_is_group() const = 0;

  // Row i belongs to `groups()[ids[i]]`; an id of groups().size() starts a new group. Add() takes
  // input rows, and Merge() accumulated ones. Both may change `batch`.
  virtual void Add(Batch& batch, const uint32_t* ids) = 0;
  virtual void Merge(Batch& batch, const uint32_t* ids) = 0;

  virtual Batch& groups() = 0;
  // The memory of groups(), as a function of the input so far.
  virtual size_t MeasureGroups() = 0;
};

// What a join yields.
struct JoinRules {
  enum class Alone : uint8_t { kNone, kUnmatched, kMatched };

  bool pairs = true;
  std::array<Alone, 2> alone = {};  // By side: the rows that it yields once, with no partner.
  bool conditional = false;         // A pair matches only if it passes JoinKernel::Test().
};

class JoinKernel {
 public:
  // Rows of one side. A null batch means that the side has no match. If `spent`, no row is listed
  // twice or needed again, so it may be moved from.
  struct Side {
    Batch* batch = nullptr;
    const RowIndex* rows = nullptr;
    bool spent = false;
  };

  virtual ~JoinKernel() = default;

  // Side 0 is the left, and 1 the right.
  virtual KeyReader& keys(int side) = 0;
  // For a join in which equal keys are not enough. Sets `groups[i]` to `missing` for each row of
  // `batch` that can match nothing.
  virtual void Exclude(int /*side*/, const Batch& /*batch*/, uint32_t* /*groups*/,
                       uint32_t /*missing*/) {}
  // Sets `matches[i]` to whether pair i meets the condition. See JoinRules::conditional.
  virtual absl::Status Test(Side /*left*/, Side /*right*/, size_t /*count*/, uint8_t* /*matches*/) {
    return absl::OkStatus();
  }
  // Emits `count` joined rows.
  virtual absl::Status Emit(Side left, Side right, size_t count, BatchSink emit) = 0;
};

// One input's rows with one key: `rows` of `batch`, then whatever Refill() brings.
class GroupRows {
 public:
  virtual ~GroupRows() = default;

  // Moves on to more rows, or returns false. The first batch stays valid; later ones do not.
  virtual bool Refill() { return false; }
  // Copies bytes that a row of a later batch views to where they last as long as the group.
  virtual std::string_view Pin(std::string_view bytes) { return bytes; }

  Batch* batch = nullptr;
  RowIndexes rows;
};

class GroupKernel {
 public:
  virtual ~GroupKernel() = default;

  virtual KeyReader& keys(int side) = 0;
  // Handles one key, given an element of `sides` for each input. At least one has rows.
  virtual absl::Status Process(absl::Span<GroupRows* const> sides, BatchSink emit) = 0;
  // Emits what Process() has held back.
  virtual absl::Status Flush(BatchSink emit) = 0;
};

}  // namespace weir
