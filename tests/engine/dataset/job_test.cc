#include "tests/engine/dataset/job_test.h"

#include <filesystem>
#include <map>
#include <system_error>

#include "absl/log/initialize.h"
#include "simdjson.h"
#include "tests/cluster/test_cluster.h"

namespace weir {
namespace {

std::map<int, TestCluster> clusters;

}  // namespace

void JobTest::TearDown() {
  if (context_ == nullptr) return;
  context_.reset();
  EXPECT_THAT(Names("scratch"), testing::IsEmpty());
  if (workers_ > 0) EXPECT_THAT(clusters.at(workers_).AwaitClean(), absl_testing::IsOk());
}

void JobTest::UseWorkers(int count) {
  workers_ = count;
  const TestClusterShape shape = {.workers = count, .memory = "16MiB"};
  const Options reach = clusters.try_emplace(count, shape).first->second.JobOptions();
  options_.workers = reach.workers;
  options_.credentials = reach.credentials;
  options_.slots = 0;
}

Context& JobTest::context() {
  if (context_ == nullptr) {
    std::filesystem::create_directory(Path("scratch"));
    if (workers_ == 0) options_.scratch = Path("scratch");
    options_.report = Path("report.json");
    context_ = Context::Create(options_).value();
  }
  return *context_;
}

std::vector<StageReport> JobTest::Stages() {
  EXPECT_THAT(context().WriteReport(absl::OkStatus()), absl_testing::IsOk());
  simdjson::dom::parser parser;
  std::vector<StageReport> stages;
  for (const simdjson::dom::element stage : parser.load(options_.report)["stages"].get_array()) {
    stages.push_back({std::string(stage["kind"]), std::string(stage["operators"]), stage["tasks"],
                      stage["attempts"], stage["rows_in"], stage["rows_out"], stage["bytes_out"],
                      stage["bytes_spilled"]});
  }
  return stages;
}

int64_t JobTest::BytesSpilled() {
  int64_t bytes = 0;
  for (const StageReport& stage : Stages()) bytes += stage.bytes_spilled;
  return bytes;
}

int64_t JobTest::ScratchBytes() const {
  int64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(Path("scratch"))) {
    std::error_code gone;
    if (const uintmax_t size = entry.file_size(gone); !gone) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

void PrintTo(const JobShape& shape, std::ostream* out) {
  *out << (shape.workers == 0 ? "Embedded" : absl::StrCat("Workers", shape.workers))
       << (shape.codec == CodecChoice::kRegistered ? "Registered" : "Reflective");
}

void EveryShapeTest::SetUp() {
  if (GetParam().workers > 0) {
    UseWorkers(GetParam().workers);
  } else {
    options().memory = int64_t{16} << 20;
  }
  options().codec = GetParam().codec;
}

INSTANTIATE_TEST_SUITE_P(
    , EveryShapeTest,
    testing::Values(JobShape{0, CodecChoice::kRegistered}, JobShape{0, CodecChoice::kReflective},
                    JobShape{1, CodecChoice::kRegistered}, JobShape{1, CodecChoice::kReflective},
                    JobShape{3, CodecChoice::kRegistered}, JobShape{3, CodecChoice::kReflective}),
    testing::PrintToStringParamName());

}  // namespace weir

int main(int argc, char** argv) {
  weir::RunExecutorIfAsked();
  absl::InitializeLog();
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  weir::clusters.clear();
  return status;
}
