#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/engine/io/test_folder.h"
#include "weir/weir.h"

namespace weir {

// One stage of a report.
struct StageReport {
  std::string kind;
  std::string operators;
  int64_t tasks;
  int64_t attempts;
  int64_t rows_in;
  int64_t rows_out;
  int64_t bytes_out;
  int64_t bytes_spilled;
};

// Gives a test a context, and checks at its end that no scratch file or executor is left.
class JobTest : public FolderTest {
 protected:
  void TearDown() override;

  // Changes take effect if they come before the first context().
  Options& options() { return options_; }
  // Runs on real workers, which tests share. Each has the least memory that a worker may have.
  void UseWorkers(int count);

  Context& context();
  // The stages that have run so far.
  std::vector<StageReport> Stages();
  int64_t BytesSpilled();
  int64_t ScratchBytes() const;

 private:
  Options options_ = {.slots = 2};
  int workers_ = 0;
  std::unique_ptr<Context> context_;
};

struct JobShape {
  int workers;  // Zero for an embedded run.
  CodecChoice codec;
};
void PrintTo(const JobShape& shape, std::ostream* out);

// Runs embedded and on one and three workers, under both codecs.
class EveryShapeTest : public JobTest, public testing::WithParamInterface<JobShape> {
 protected:
  void SetUp() override;
};

// The value of an action that must succeed.
template <typename T>
T Value(absl::StatusOr<T> result) {
  EXPECT_THAT(result.status(), absl_testing::IsOk());
  return std::move(result).value_or(T{});
}

}  // namespace weir
