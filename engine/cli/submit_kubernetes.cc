#include "engine/cli/submit_kubernetes.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "engine/cli/submit_tools.h"
#include "engine/io/file.h"
#include "engine/rpc/crypto.h"
#include "serde/status.h"

// The chart has a suspended CronJob to copy. Its pod waits for /inbox/command, whose words end in
// null bytes, and runs that in /inbox/files.
namespace weir::cli {
namespace {

using Words = std::vector<std::string>;

constexpr absl::Duration kPollInterval = absl::Milliseconds(500);
constexpr absl::Duration kStartLimit = absl::Minutes(10);
constexpr int kLookTries = 10;

// Read-only, because a product that was written there would be lost with the pod.
constexpr char kUnpack[] =
    "mkdir /inbox/files && tar -xf - -C /inbox/files && chmod -R a-w /inbox/files";
constexpr char kStart[] = R"(printf '%s\0' "$@" >/inbox/words && mv /inbox/words /inbox/command)";
constexpr char kPodFields[] =
    R"(jsonpath={range .items[*]}{.metadata.name}{"\t"}{.status.phase}{"\t"})"
    R"({.status.reason} {.status.conditions[?(@.type=="PodScheduled")].message} )"
    R"({.status.containerStatuses[*].state.waiting.reason} )"
    R"({.status.containerStatuses[*].state.terminated.reason} )"
    R"({.status.initContainerStatuses[?(@.state.running)].name} )"
    R"({.status.initContainerStatuses[*].state.waiting.reason} )"
    R"({.status.initContainerStatuses[*].state.waiting.message} )"
    R"({.status.initContainerStatuses[*].state.terminated.message}{end})";
constexpr char kModelFields[] =
    R"(jsonpath={range .items[*]}{.metadata.name}{"\t"}{.metadata.namespace}{"\t"})"
    R"({.spec.jobTemplate.spec.template.spec.containers[0])"
    R"(.volumeMounts[?(@.name=="shared")].mountPath}{"\n"}{end})";
// The chart's init container, which has a time limit of its own.
constexpr std::string_view kAwaitsWorkers = "wait-for-workers";

// The CronJob to copy.
struct Model {
  std::string name;
  std::string name_space;
  std::string shared_folder;  // Empty if the release has no shared volume.
};

struct Pod {
  std::string name;  // Empty if there is none.
  std::string phase;
  std::string detail;  // Why it waits, or why it ended.

  bool has_ended() const { return phase == "Succeeded" || phase == "Failed"; }
};

absl::Status CheckState(const std::string& state, const std::string& shared_folder) {
  const auto as_folder = [](const std::filesystem::path& path) {
    return (path / "").lexically_normal().string();
  };
  const bool has_volume = !shared_folder.empty();
  if (state.starts_with("s3://") ||
      (has_volume && as_folder(state).starts_with(as_folder(shared_folder)))) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a pipeline's state must outlive its pod; give --state s3://BUCKET/KEY, ",
      has_volume ? "or a folder in " + shared_folder : "as the release has no shared volume"));
}

Words DriverCommand(const Submission& submission) {
  const auto in_pod = [](const std::string& path) {
    return "./" + std::filesystem::path(path).filename().string();
  };
  Words command = {in_pod(submission.program)};
  if (submission.is_pipeline()) command.insert_range(command.begin(), Words{"weir", "run"});
  const auto* const flags_end = std::ranges::find(absl::MakeSpan(submission.words), "--");
  command.insert(command.end(), submission.words.data(), flags_end);
  for (const std::string& file : submission.files) command.push_back("--files=" + in_pod(file));
  if (!submission.state.empty()) command.push_back("--state=" + submission.state);
  command.insert(command.end(), flags_end, submission.words.data() + submission.words.size());
  return command;
}

class DriverJob {
 public:
  explicit DriverJob(const Submission& submission)
      : submission_(submission), context_(submission.context), name_space_(submission.name_space) {}

  absl::Status Create() {
    // Both are fixed from here on, as kubectl's defaults may change during the run.
    if (context_.empty()) {
      WEIR_ASSIGN_OR_RETURN(
          context_, OutputOf(Kubectl({"config", "view", "--output=jsonpath={.current-context}"})));
    }
    WEIR_ASSIGN_OR_RETURN(const Model model, FindModel());
    name_space_ = model.name_space;
    if (submission_.is_pipeline()) {
      WEIR_RETURN_IF_ERROR(CheckState(submission_.state, model.shared_folder));
    }
    name_ = absl::StrCat(model.name, "-", RandomId().substr(0, 6));
    WEIR_RETURN_IF_ERROR(
        OutputOf(Kubectl({"create", "job", name_, "--from=cronjob/" + model.name})).status());
    std::cerr << "Made job " << name_ << " in namespace " << name_space_
              << (context_.empty() ? "" : " of " + context_)
              << ". To remove it: " << absl::StrJoin(Kubectl({"delete", "job", name_}), " ")
              << "\n";
    return absl::OkStatus();
  }

  absl::Status Upload(const File& archive) {
    WEIR_RETURN_IF_ERROR(AwaitStart());
    return RunTool(
        Kubectl({"exec", "--stdin", pod_, "--container=driver", "--", "bash", "-c", kUnpack}),
        archive.descriptor(), STDERR_FILENO);
  }

  absl::Status Start() const {
    Words start = Kubectl({"exec", pod_, "--container=driver", "--", "bash", "-c", kStart, "-"});
    start.append_range(DriverCommand(submission_));
    return Annotate(OutputOf(start).status(), absl::StrCat("job ", name_, " may not have started"));
  }

  absl::Status Follow() const {
    Words logs = Kubectl({"logs", "--follow", pod_, "--container=driver", "--tail=-1"});
    while (true) {
      // The stream also ends when a connection breaks, so only the pod's phase tells.
      const bool broke = !RunTool(logs, kNoInput, STDOUT_FILENO).ok();
      logs.back() = absl::FormatTime("--since-time=%FT%TZ", absl::Now(), absl::UTCTimeZone());
      for (int look = 0; look < kLookTries; ++look) {
        WEIR_ASSIGN_OR_RETURN(const Pod pod, Look());
        if (broke && pod.has_ended()) RunTool(logs, kNoInput, STDOUT_FILENO).IgnoreError();
        if (pod.phase == "Succeeded") return absl::OkStatus();
        if (pod.name.empty() || pod.has_ended()) return Failure(pod);
        absl::SleepFor(kPollInterval);
      }
    }
  }

  void Delete() const { OutputOf(Kubectl({"delete", "job", name_, "--wait=false"})).IgnoreError(); }

 private:
  Words Kubectl(const Words& words) const {
    Words command = {"kubectl"};
    if (!context_.empty()) command.push_back("--context=" + context_);
    if (!name_space_.empty()) command.push_back("--namespace=" + name_space_);
    command.append_range(words);
    return command;
  }

  absl::StatusOr<Model> FindModel() const {
    std::string labels = "app.kubernetes.io/name=weir,app.kubernetes.io/component=submit";
    if (!submission_.release.empty())
      labels += ",app.kubernetes.io/instance=" + submission_.release;
    WEIR_ASSIGN_OR_RETURN(
        const std::string found,
        OutputOf(Kubectl({"get", "cronjobs", "--selector=" + labels, "--output", kModelFields})));
    std::vector<Model> models;
    for (const std::string_view line : absl::StrSplit(found, '\n', absl::SkipEmpty())) {
      Words fields = absl::StrSplit(line, '\t');
      fields.resize(3);
      models.push_back({fields[0], fields[1], fields[2]});
    }
    if (models.empty()) {
      return absl::NotFoundError(
          "found no such release of Weir's chart; install it, or check --release, --namespace and "
          "--kube-context");
    }
    if (models.size() > 1) {
      const auto name = [](std::string* text, const Model& model) { *text += model.name; };
      return absl::FailedPreconditionError(absl::StrCat("the namespace has several releases (",
                                                        absl::StrJoin(models, " ", name),
                                                        "); choose one with --release"));
    }
    return models.front();
  }

  absl::StatusOr<Pod> Look() const {
    const Words get =
        Kubectl({"get", "pods", "--selector=job-name=" + name_, "--output", kPodFields});
    absl::StatusOr<std::string> lines = OutputOf(get);
    for (int tries = 1; !lines.ok() && tries < kLookTries; ++tries) {
      absl::SleepFor(kPollInterval * tries);
      lines = OutputOf(get);
    }
    WEIR_RETURN_IF_ERROR(Annotate(lines.status(), absl::StrCat("lost sight of job ", name_)));
    Words fields = absl::StrSplit(*lines, absl::MaxSplits('\t', 2));
    fields.resize(3);
    Words detail = absl::StrSplit(fields[2], absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
    std::erase(detail, "PodInitializing");  // The init container says more.
    return Pod{fields[0], fields[1], absl::StrJoin(detail, " ")};
  }

  absl::Status AwaitStart() {
    std::string told;
    for (absl::Time deadline = absl::Now() + kStartLimit; absl::Now() < deadline;) {
      WEIR_ASSIGN_OR_RETURN(const Pod pod, Look());
      if (pod.has_ended() || (pod.name.empty() && !pod_.empty())) return Failure(pod);
      pod_ = pod.name;
      if (pod.phase == "Running") return absl::OkStatus();
      if (pod.detail == kAwaitsWorkers) deadline = absl::Now() + kStartLimit;
      if (!pod.detail.empty() && std::exchange(told, pod.detail) != pod.detail) {
        std::cerr << "Waiting for pod " << pod_ << ": " << pod.detail << "\n";
      }
      absl::SleepFor(kPollInterval);
    }
    return absl::DeadlineExceededError(
        absl::StrCat("job ", name_, " did not start in ", absl::FormatDuration(kStartLimit),
                     told.empty() ? "; `kubectl events` says why" : ": " + told));
  }

  absl::Status Failure(const Pod& pod) const {
    return absl::AbortedError(absl::StrCat(
        "job ", name_, " failed: ", pod.name.empty() ? "its pod was deleted" : pod.detail));
  }

  const Submission& submission_;
  std::string context_;
  std::string name_space_;
  std::string name_;
  std::string pod_;
};

absl::StatusOr<File> PackFiles(const Submission& submission) {
  Words files = submission.files;
  files.push_back(submission.program);
  const std::string folder = std::filesystem::absolute(submission.program).parent_path();
  return Pack(files, submission.is_pipeline() ? folder : "");
}

}  // namespace

absl::Status SubmitToKubernetes(const Submission& submission) {
  WEIR_ASSIGN_OR_RETURN(const File archive, PackFiles(submission));
  DriverJob job(submission);
  WEIR_RETURN_IF_ERROR(job.Create());
  if (absl::Status uploaded = job.Upload(archive); !uploaded.ok()) {
    job.Delete();
    return uploaded;
  }
  WEIR_RETURN_IF_ERROR(job.Start());
  std::cerr << "The job has started, and outlives Ctrl-C.\n";
  return job.Follow();
}

}  // namespace weir::cli
