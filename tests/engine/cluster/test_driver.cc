#include "tests/engine/cluster/test_driver.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/cluster/executor_main.h"
#include "engine/plan/flags.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

constexpr std::string_view kDriveArgument = "drive";

[[noreturn]] void DriveUntilKilled(const std::vector<std::string>& flags) {
  TestDriver driver;
  CHECK_OK(driver.Start(ParseCommandLine(flags).value().options));
  CHECK_EQ(driver.Call(0, "write"), "OK");
  const std::string executor = driver.Call(0, "pid");
  driver.Run(0, "hold");
  std::cout << executor << "\n" << std::flush;
  while (true) pause();
}

}  // namespace

absl::Status TestDriver::Start(const Options& options) {
  absl::StatusOr<std::unique_ptr<Cluster>> cluster = StartCluster(options, {"fake-job"}, this);
  if (!cluster.ok()) return cluster.status();
  cluster_ = *std::move(cluster);
  return absl::OkStatus();
}

std::string TestDriver::Await(std::string_view prefix) {
  const auto matches = [&](const std::string& line) { return line.starts_with(prefix); };
  const auto arrived = [&] { return std::ranges::any_of(lines_, matches); };
  const absl::MutexLock lock(mu_);
  if (!mu_.AwaitWithTimeout(absl::Condition(&arrived), absl::Seconds(30))) {
    ADD_FAILURE() << "no \"" << prefix << "\" in " << testing::PrintToString(lines_);
    return "";
  }
  const auto line = std::ranges::find_if(lines_, matches);
  std::string rest = line->substr(prefix.size());
  lines_.erase(line);
  return rest;
}

std::vector<std::string> TestDriver::Unread() {
  const absl::MutexLock lock(mu_);
  return {lines_.begin(), lines_.end()};
}

void TestDriver::Update(WorkerId worker, std::string update) {
  cluster_->Update(worker, GenerationOf(worker), std::make_shared<std::string>(std::move(update)));
}

AttemptId TestDriver::Run(WorkerId worker, std::string task) {
  cluster_->Run(worker, GenerationOf(worker), ++last_attempt_, std::move(task));
  return last_attempt_;
}

void TestDriver::Cancel(WorkerId worker, AttemptId attempt) {
  cluster_->Cancel(worker, GenerationOf(worker), attempt);
}

std::string TestDriver::Call(WorkerId worker, std::string task) {
  return Await(absl::StrCat("done ", Run(worker, std::move(task)), ": "));
}

WorkerId TestDriver::WorkerAt(const std::string& address) {
  const absl::MutexLock lock(mu_);
  return ids_.at(address);
}

WorkerInfo TestDriver::InfoOf(WorkerId worker) {
  const absl::MutexLock lock(mu_);
  return infos_.at(worker);
}

void TestDriver::WorkerJoined(WorkerId worker, WorkerInfo info) {
  const absl::MutexLock lock(mu_);
  ids_[info.address] = worker;
  infos_[worker] = std::move(info);
  lines_.push_back(absl::StrCat("joined ", worker));
}

void TestDriver::WorkerDraining(WorkerId worker) { Record(absl::StrCat("draining ", worker)); }

void TestDriver::WorkerLost(WorkerId worker, absl::Status cause) {
  Record(absl::StrCat("lost ", worker, ": ", cause.message()));
}

void TestDriver::TaskDone(WorkerId /*worker*/, AttemptId attempt, std::string outcome) {
  Record(absl::StrCat("done ", attempt, ": ", outcome));
}

void TestDriver::TaskRefused(WorkerId /*worker*/, AttemptId attempt) {
  Record(absl::StrCat("refused ", attempt));
}

void TestDriver::ExecutorDied(WorkerId worker, AttemptId culprit, std::string report) {
  const absl::MutexLock lock(mu_);
  ++generations_[worker];
  lines_.push_back(absl::StrCat("died ", culprit, ": ", report));
}

void TestDriver::Record(std::string line) {
  const absl::MutexLock lock(mu_);
  lines_.push_back(std::move(line));
}

uint32_t TestDriver::GenerationOf(WorkerId worker) {
  const absl::MutexLock lock(mu_);
  return generations_[worker];
}

DriverProcess::DriverProcess(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"/proc/self/exe", std::string(kDriveArgument)});
  process = Subprocess(std::move(flags));
  CHECK(Eventually([&] { return absl::SimpleAtoi(process.Output(), &executor); }))
      << process.Errors();
}

}  // namespace weir

int main(int argc, char** argv) {
  weir::RunExecutorIfAsked();
  if (argc > 1 && argv[1] == weir::kDriveArgument) weir::DriveUntilKilled({argv + 2, argv + argc});
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
