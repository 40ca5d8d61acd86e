#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/cli/pipeline_command.h"
#include "engine/cli/submit_kubernetes.h"
#include "engine/cli/verb.h"
#include "engine/io/file.h"
#include "engine/pipeline/yaml/load.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

absl::Status CheckJobBinary(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const File file, File::OpenForRead(path));
  Elf64_Ehdr header = {};
  WEIR_RETURN_IF_ERROR(
      file.ReadUpTo(0, {reinterpret_cast<char*>(&header), sizeof(header)}).status());
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64 ||
      (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is not a Linux x86-64 program; give the binary that the job was compiled to"));
  }
  if (access(path.c_str(), X_OK) != 0) {
    return absl::PermissionDeniedError(absl::StrCat(path, " is not executable; try chmod +x"));
  }
  return absl::OkStatus();
}

absl::Status CheckFirstWord(absl::Span<const std::string> words) {
  if (!words.empty() && !words.front().starts_with('-')) return absl::OkStatus();
  return absl::InvalidArgumentError("the job's binary must come first");
}

// Parses those of `words` that are among `flags`, and returns the rest, which are the job's.
absl::StatusOr<std::vector<std::string>> TakeFlags(absl::Span<const std::string> words,
                                                   absl::Span<const Flag> flags) {
  const auto* const flags_end = std::ranges::find(words, "--");
  std::vector<std::string> taken;
  std::vector<std::string> rest;
  for (const auto* word = words.begin(); word != flags_end; ++word) {
    const std::string name = word->substr(0, word->find('='));
    const auto* flag =
        std::ranges::find_if(flags, [&](const Flag& known) { return name == "--" + known.name; });
    (flag == flags.end() ? rest : taken).push_back(*word);
    if (flag != flags.end() && !flag->value_name.empty() && name == *word &&
        word + 1 != flags_end) {
      taken.push_back(*++word);
    }
  }
  rest.insert(rest.end(), flags_end, words.end());
  WEIR_RETURN_IF_ERROR(ParseFlags(taken, flags).status());
  return rest;
}

absl::Status Ignore(std::string_view /*value*/) { return absl::OkStatus(); }

std::vector<Flag> ClusterFlags(Submission& submission) {
  return {
      {"kubernetes", "", "Run in a release of the Helm chart, through kubectl", Ignore, false},
      {"release", "NAME", "The release (default: the namespace's only one)",
       SetText(submission.release)},
      {"namespace", "NAME", "Its namespace (default: kubectl's)", SetText(submission.name_space)},
      {"kube-context", "NAME", "Its cluster (default: kubectl's)", SetText(submission.context)},
      {"state", "DIR", "Where a pipeline keeps its state: S3, or the shared volume",
       SetText(submission.state), false},
  };
}

// Passed on to the job, these would leave it in a cluster that the user did not mean.
absl::Status RefuseKubectlFlags(absl::Span<const std::string> words) {
  for (const std::string& word : words) {
    if (word == "--") break;
    const std::string name = word.substr(0, word.find('='));
    if (name != "--context" && name != "-n" && name != "--kubeconfig") continue;
    return absl::InvalidArgumentError(absl::StrCat(
        name, " is kubectl's flag; use --kube-context, --namespace or the variable KUBECONFIG"));
  }
  return absl::OkStatus();
}

// The flags that `weir run --help` lists, with any value: the pod judges those.
std::vector<Flag> RunFlags() {
  std::vector<Flag> flags;
  const std::string help = kRun.flag_help();
  for (const std::string_view line : absl::StrSplit(help, '\n')) {
    if (!line.starts_with("  --")) continue;
    const std::vector<std::string> words = absl::StrSplit(line.substr(4), ' ');
    flags.push_back({words[0], words[1], "", Ignore, false});
  }
  return flags;
}

// What can be told without the pod's variables, data and Python.
absl::Status CheckPipeline(const Submission& submission) {
  WEIR_RETURN_IF_ERROR(ParseFlags(submission.words, RunFlags()).status());
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadFile(submission.program));
  return AsFailure(pipeline::ParseYaml(text, submission.program).status());
}

// A folder stands for its pipeline, as in `weir run`.
std::string ProgramOf(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return path;
  const bool is_short = !std::filesystem::exists(path / "pipeline.yaml", ignored) &&
                        std::filesystem::exists(path / "pipeline.yml", ignored);
  return path / (is_short ? "pipeline.yml" : "pipeline.yaml");
}

absl::Status SubmitToCluster(absl::Span<const std::string> all_words) {
  Submission submission;
  std::vector<Flag> flags = ClusterFlags(submission);
  flags.push_back({"files", "FILE,...", "", SetList(submission.files)});
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> words, TakeFlags(all_words, flags));
  WEIR_RETURN_IF_ERROR(RefuseKubectlFlags(words));
  WEIR_RETURN_IF_ERROR(CheckFirstWord(words));
  submission.program = ProgramOf(words.front());
  submission.words.assign(words.begin() + 1, words.end());
  WEIR_RETURN_IF_ERROR(submission.is_pipeline() ? CheckPipeline(submission)
                                                : CheckJobBinary(submission.program));
  return SubmitToKubernetes(submission);
}

// The job is its own driver, and only it knows the flags that it defines.
absl::Status Submit(absl::Span<const std::string> words) {
  if (std::ranges::contains(words.begin(), std::ranges::find(words, "--"), "--kubernetes")) {
    return SubmitToCluster(words);
  }
  WEIR_RETURN_IF_ERROR(CheckFirstWord(words));
  WEIR_RETURN_IF_ERROR(CheckJobBinary(words.front()));
  std::vector<char*> argv;
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execv(argv.front(), argv.data());
  return FileError(errno, "run", words.front());
}

std::string Help() {
  Submission unused;
  return absl::StrCat(
      "On Kubernetes, where a pipeline's file or folder may stand for the binary:\n",
      FlagHelp(ClusterFlags(unused)), "\n", FlagHelp());
}

}  // namespace

constinit const Verb kSubmit = {
    .name = "submit",
    .arguments = "JOB_BINARY [flags] -- ARGS",
    .summary = "Runs a C++ job, on this machine, on --workers or on --kubernetes.",
    .examples =
        "  weir submit ./wordcount -- input.txt counts\n"
        "  weir submit ./wordcount --workers a:7077,b:7077 -- /shared/input.txt /shared/counts\n"
        "  weir submit --kubernetes ./wordcount -- /data/input.txt /data/counts\n"
        "  weir submit --kubernetes pipeline.yaml --state s3://bucket/state\n",
    .flag_help = Help,
    .run = Submit,
};

}  // namespace weir::cli
