#include "engine/plan/flags.h"

#include <utility>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/plan/host_and_port.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr int64_t kMinMemory = int64_t{16} << 20;
constexpr int kMinZstdLevel = -100;
constexpr int kMaxZstdLevel = 22;

absl::Status CheckMemory(int64_t bytes) {
  if (bytes >= kMinMemory) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(FormatByteSize(bytes), " is too little; give at least ",
                   FormatByteSize(kMinMemory), ", with its unit, as in 2GiB"));
}

absl::Status CheckZstdLevel(int level) {
  if (level >= kMinZstdLevel && level <= kMaxZstdLevel) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("zstd levels run from ", kMinZstdLevel,
                                                 " (fastest) to ", kMaxZstdLevel,
                                                 " (smallest); try zstd:1"));
}

absl::Status SetCodec(std::string_view value, CodecChoice& codec) {
  if (value != "registered" && value != "reflective") {
    return absl::InvalidArgumentError("expected registered or reflective");
  }
  codec = value == "registered" ? CodecChoice::kRegistered : CodecChoice::kReflective;
  return absl::OkStatus();
}

absl::Status SetCompression(std::string_view value, Compression& compression) {
  compression = {};
  if (value == "auto") return absl::OkStatus();
  compression.mode = value == "none" ? Compression::Mode::kNone : Compression::Mode::kZstd;
  if (value == "none" || value == "zstd") return absl::OkStatus();
  if (absl::ConsumePrefix(&value, "zstd:") && absl::SimpleAtoi(value, &compression.level)) {
    return CheckZstdLevel(compression.level);
  }
  return absl::InvalidArgumentError("expected auto, none, zstd or zstd:LEVEL, as in zstd:3");
}

absl::Status SetUi(std::string_view value, std::string& ui) {
  bool wanted = false;
  ui = !absl::SimpleAtob(value, &wanted) ? value : (wanted ? kDefaultUi : "");
  return absl::OkStatus();
}

FlagSetter SetByteSize(int64_t& target) {
  return [&target](std::string_view value) {
    WEIR_ASSIGN_OR_RETURN(target, ParseByteSize(value));
    return absl::OkStatus();
  };
}

// The flags that the program defines with ABSL_FLAG, without those of gRPC and Abseil's parser.
std::vector<Flag> ProgramFlags() {
  std::vector<Flag> flags;
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    if (name.starts_with("grpc_") || flag->Filename().contains("absl/flags/")) continue;
    flags.push_back({
        .name = std::string(name),
        .value_name = flag->IsOfType<bool>() ? "" : "VALUE",
        .help = absl::StrCat(flag->Help(), " (default: '", flag->DefaultValue(), "')"),
        .set =
            [flag](std::string_view value) {
              std::string error;
              return flag->ParseFrom(value, &error) ? absl::OkStatus()
                                                    : absl::InvalidArgumentError(error);
            },
        .has_variable = false,
    });
  }
  std::ranges::sort(flags, {}, &Flag::name);
  return flags;
}

}  // namespace

bool IsPagePath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".html") || absl::EndsWithIgnoreCase(path, ".htm");
}

FlagSetter SetMemory(int64_t& target) {
  return [&target](std::string_view value) {
    WEIR_ASSIGN_OR_RETURN(target, ParseByteSize(value));
    return CheckMemory(target);
  };
}

std::vector<Flag> JobFlags(Options& options) {
  std::vector<Flag> flags;
  const auto add = [&flags](const char* name, const char* value_name, FlagSetter set,
                            const char* help) {
    flags.push_back({.name = name, .value_name = value_name, .help = help, .set = std::move(set)});
  };
  add("workers", "HOST:PORT,...", SetList(options.workers),
      "Workers to run on (default: none; run on this machine)");
  add("slots", "N", SetCount(options.slots),
      "Tasks at a time, without workers (default: the CPU limit)");
  add("memory", "SIZE", SetMemory(options.memory),
      "Memory budget, without workers (default: 60% of the limit)");
  add("scratch", "DIR", SetText(options.scratch),
      "Where temporary files go (default: $TMPDIR or /tmp)");
  add(
      "codec", "NAME", [&options](auto value) { return SetCodec(value, options.codec); },
      "registered (default) or reflective");
  add("registration-required", "", SetSwitch(options.registration_required),
      "Refuse record types that lack WEIR_REGISTER");
  add(
      "compression", "MODE",
      [&options](auto value) { return SetCompression(value, options.compression); },
      "auto (default), none or zstd[:LEVEL]");
  add("credentials", "DIR", SetText(options.credentials),
      "The cluster's certificates (default: the user's own)");
  add(
      "ui", "[HOST:PORT]", [&options](auto value) { return SetUi(value, options.ui); },
      "Serve a web page that shows the run (default: 127.0.0.1:4040)");
  add("report", "FILE", SetText(options.report),
      "Save that page, if FILE ends in .html, or else its figures as JSON");
  add("files", "FILE,...", SetList(options.files), "Files to copy to each worker's working folder");
  add("in-process", "", SetSwitch(options.in_process),
      "Run tasks on threads of this process, as for a debugger");
  add("max-result-size", "SIZE", SetByteSize(options.max_result_size),
      "Most that one output may bring to the driver (default: 1GiB)");
  return flags;
}

absl::Status CheckOptions(const Options& options) {
  for (const std::string& address : options.workers) {
    const absl::StatusOr<HostAndPort> parsed = ParseAddress(address);
    WEIR_RETURN_IF_ERROR(Annotate(parsed.status(), "--workers"));
    if (parsed->port == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--workers: ", address, " has port 0; give the HOST:PORT that weir-worker printed"));
    }
  }
  if (options.in_process && !options.workers.empty()) {
    return absl::InvalidArgumentError(
        "--in-process runs tasks here, so it conflicts with --workers; drop one");
  }
  if (!options.ui.empty()) {
    WEIR_RETURN_IF_ERROR(Annotate(ParseAddress(options.ui).status(), "--ui"));
  }
  if (options.slots < 0) return absl::InvalidArgumentError("--slots: expected at least 1");
  if (options.memory != 0) WEIR_RETURN_IF_ERROR(Annotate(CheckMemory(options.memory), "--memory"));
  WEIR_RETURN_IF_ERROR(Annotate(CheckZstdLevel(options.compression.level), "--compression"));
  if (options.max_result_size < 1) {
    return absl::InvalidArgumentError("--max-result-size: expected a size above zero, as in 4GiB");
  }
  if (options.codec == CodecChoice::kReflective && options.registration_required) {
    return absl::InvalidArgumentError(
        absl::StrCat("--codec reflective uses no registration, so it conflicts with ",
                     "--registration-required; drop one of them"));
  }
  return absl::OkStatus();
}

absl::StatusOr<CommandLine> ParseCommandLine(absl::Span<const std::string> words,
                                             Options defaults) {
  std::vector<Flag> flags = ProgramFlags();
  for (Flag& flag : JobFlags(defaults)) flags.push_back(std::move(flag));
  WEIR_ASSIGN_OR_RETURN(Arguments arguments, ParseFlags(words, flags));
  if (!arguments.help) WEIR_RETURN_IF_ERROR(CheckOptions(defaults));
  return CommandLine{
      .options = std::move(defaults), .args = std::move(arguments.args), .help = arguments.help};
}

std::string FlagHelp() {
  std::string help;
  if (const std::vector<Flag> own = ProgramFlags(); !own.empty()) {
    help = absl::StrCat("This program's flags:\n", FlagHelp(own), "\n");
  }
  Options unused;
  return absl::StrCat(help, "Weir's flags, each also a variable such as WEIR_MEMORY:\n",
                      FlagHelp(JobFlags(unused)));
}

}  // namespace weir
