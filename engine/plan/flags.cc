#include "engine/plan/flags.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr int64_t kMinMemory = int64_t{16} << 20;
constexpr int kMinZstdLevel = -100;
constexpr int kMaxZstdLevel = 22;
constexpr std::string_view kUnitLetters = "KMGTP";

template <typename... Pieces>
absl::Status UsageError(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

absl::Status CheckMemory(int64_t bytes) {
  if (bytes >= kMinMemory) return absl::OkStatus();
  return UsageError(FormatByteSize(bytes), " is too little; give at least ",
                    FormatByteSize(kMinMemory), ", with its unit, as in 2GiB");
}

absl::Status CheckZstdLevel(int level) {
  if (level >= kMinZstdLevel && level <= kMaxZstdLevel) return absl::OkStatus();
  return UsageError("zstd levels run from ", kMinZstdLevel, " (fastest) to ", kMaxZstdLevel,
                    " (smallest); try zstd:1");
}

absl::Status CheckAddress(std::string_view address) {
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  int port = 0;
  if (colon != std::string_view::npos && !host.empty() &&
      (bracketed || host.find_first_of(":/ ") == std::string_view::npos) &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port >= 1 && port <= 65535) {
    return absl::OkStatus();
  }
  return UsageError("'", address, "' is not HOST:PORT; give the address that weir-worker printed, ",
                    "with its port");
}

absl::Status SetCodec(std::string_view value, CodecChoice& codec) {
  if (value != "registered" && value != "reflective") {
    return UsageError("expected registered or reflective");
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
  return UsageError("expected auto, none, zstd or zstd:LEVEL, as in zstd:3");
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
              return flag->ParseFrom(value, &error) ? absl::OkStatus() : UsageError(error);
            },
        .has_variable = false,
    });
  }
  std::ranges::sort(flags, {}, &Flag::name);
  return flags;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i] ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

absl::Status UnknownFlag(std::string_view name, absl::Span<const Flag> flags) {
  const auto distance = [name](const Flag& flag) {
    return flag.name.starts_with(name) ? size_t{1} : EditDistance(name, flag.name);
  };
  const auto* nearest = std::ranges::min_element(flags, {}, distance);
  if (nearest != flags.end() && distance(*nearest) <= std::max<size_t>(2, name.size() / 3)) {
    return UsageError("unknown flag --", name, "; did you mean --", nearest->name, "?");
  }
  return UsageError("unknown flag --", name,
                    "; --help lists the flags, and words after -- are not taken as flags");
}

const Flag* FindFlag(std::string_view name, absl::Span<const Flag> flags) {
  const auto* flag = std::ranges::find(flags, name, &Flag::name);
  return flag == flags.end() ? nullptr : flag;
}

// "-" and negative numbers are arguments.
bool IsFlag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && (word[1] == '-' || absl::ascii_isalpha(word[1]));
}

struct Setting {
  const Flag* flag;
  std::string_view value;
};

// Reads `word`, taking its value from the front of `rest` if it needs one.
absl::StatusOr<Setting> TakeSetting(std::string_view word, absl::Span<const std::string>& rest,
                                    absl::Span<const Flag> flags) {
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  const std::string_view name = word.substr(0, word.find('='));
  const Flag* flag = FindFlag(name, flags);
  if (flag == nullptr) {
    flag = word.starts_with("no") ? FindFlag(word.substr(2), flags) : nullptr;
    if (flag == nullptr || !flag->value_name.empty()) return UnknownFlag(name, flags);
    return Setting{.flag = flag, .value = "false"};
  }
  if (name != word) return Setting{.flag = flag, .value = word.substr(name.size() + 1)};
  if (flag->value_name.empty()) return Setting{.flag = flag, .value = "true"};
  if (rest.empty() || rest.front().starts_with("--")) {
    return UsageError("--", name, " needs a value: --", name, " ", flag->value_name);
  }
  const std::string_view value = rest.front();
  rest.remove_prefix(1);
  return Setting{.flag = flag, .value = value};
}

absl::Status Prefixed(std::string_view source, const absl::Status& status) {
  return status.ok() ? status : UsageError(source, ": ", status.message());
}

absl::Status SetFromVariable(const Flag& flag) {
  const std::string variable =
      "WEIR_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.name, {{"-", "_"}}));
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr || *value == '\0') return absl::OkStatus();
  return Prefixed(absl::StrCat(variable, "=", value, " (--", flag.name, ")"), flag.set(value));
}

}  // namespace

absl::StatusOr<int64_t> ParseByteSize(std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(text);
  std::string_view number = absl::StripSuffix(upper, "B");
  const bool needs_unit = absl::ConsumeSuffix(&number, "I");
  const size_t unit = number.empty() ? std::string_view::npos : kUnitLetters.find(number.back());
  const bool has_unit = unit != std::string_view::npos;
  if (has_unit) number.remove_suffix(1);
  number = absl::StripAsciiWhitespace(number);
  double value = 0;
  if ((needs_unit && !has_unit) ||
      number.find_first_not_of("0123456789.") != std::string_view::npos ||
      !absl::SimpleAtod(number, &value)) {
    return UsageError("'", text, "' is not a size; write one like 512MiB or 2GiB");
  }
  if (has_unit) value = std::ldexp(value, 10 * static_cast<int>(unit + 1));
  if (value >= 0x1p63) return UsageError("'", text, "' is too large a size");
  return static_cast<int64_t>(value);
}

std::string FormatByteSize(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1023.95 && unit + 1 < kUnitLetters.size(); ++unit) value /= 1024;
  const std::string number = absl::StrFormat("%.1f", value);
  return absl::StrFormat("%s %ciB", absl::StripSuffix(number, ".0"), kUnitLetters[unit]);
}

FlagSetter SetText(std::string& target) {
  return [&target](std::string_view value) {
    target = value;
    return absl::OkStatus();
  };
}

FlagSetter SetSwitch(bool& target) {
  return [&target](std::string_view value) {
    return absl::SimpleAtob(value, &target) ? absl::OkStatus()
                                            : UsageError("expected true or false");
  };
}

FlagSetter SetCount(int& target) {
  return [&target](std::string_view value) {
    if (absl::SimpleAtoi(value, &target) && target >= 1) return absl::OkStatus();
    return UsageError("expected a whole number of at least 1");
  };
}

FlagSetter SetMemory(int64_t& target) {
  return [&target](std::string_view value) {
    WEIR_ASSIGN_OR_RETURN(target, ParseByteSize(value));
    return CheckMemory(target);
  };
}

FlagSetter SetList(std::vector<std::string>& target) {
  return [&target, first = true](std::string_view value) mutable {
    if (std::exchange(first, false)) target.clear();
    for (const std::string_view item : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
      target.emplace_back(absl::StripAsciiWhitespace(item));
    }
    return absl::OkStatus();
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
  add("report", "FILE.json", SetText(options.report), "Write rows, bytes and time per stage");
  add("files", "FILE,...", SetList(options.files), "Files to copy to each worker's working folder");
  add("in-process", "", SetSwitch(options.in_process),
      "Run tasks on threads of this process, as for a debugger");
  add("max-result-size", "SIZE", SetByteSize(options.max_result_size),
      "Most that one action may bring to the driver (default: 1GiB)");
  return flags;
}

absl::Status CheckOptions(const Options& options) {
  for (const std::string& address : options.workers) {
    WEIR_RETURN_IF_ERROR(Prefixed("--workers", CheckAddress(address)));
  }
  if (options.slots < 0) return UsageError("--slots: expected at least 1");
  if (options.memory != 0) WEIR_RETURN_IF_ERROR(Prefixed("--memory", CheckMemory(options.memory)));
  WEIR_RETURN_IF_ERROR(Prefixed("--compression", CheckZstdLevel(options.compression.level)));
  if (options.max_result_size < 1) {
    return UsageError("--max-result-size: expected a size above zero, as in 4GiB");
  }
  if (options.codec == CodecChoice::kReflective && options.registration_required) {
    return UsageError("--codec reflective uses no registration, so it conflicts with ",
                      "--registration-required; drop one of them");
  }
  return absl::OkStatus();
}

absl::StatusOr<Arguments> ParseFlags(absl::Span<const std::string> words,
                                     absl::Span<const Flag> flags) {
  const auto* flags_end = std::ranges::find(words, "--");
  if (std::any_of(words.begin(), flags_end,
                  [](std::string_view word) { return word == "--help" || word == "-h"; })) {
    return Arguments{.help = true};
  }
  Arguments arguments;
  std::vector<const Flag*> given;
  while (words.begin() != flags_end) {
    const std::string& word = words.front();
    words.remove_prefix(1);
    if (!IsFlag(word)) {
      arguments.args.push_back(word);
      continue;
    }
    WEIR_ASSIGN_OR_RETURN(const Setting setting, TakeSetting(word, words, flags));
    WEIR_RETURN_IF_ERROR(Prefixed(absl::StrCat("--", setting.flag->name, "=", setting.value),
                                  setting.flag->set(setting.value)));
    given.push_back(setting.flag);
  }
  if (!words.empty()) arguments.args.insert(arguments.args.end(), words.begin() + 1, words.end());
  for (const Flag& flag : flags) {
    if (flag.has_variable && !std::ranges::contains(given, &flag)) {
      WEIR_RETURN_IF_ERROR(SetFromVariable(flag));
    }
  }
  return arguments;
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

std::string FlagHelp(absl::Span<const Flag> flags) {
  std::string help;
  for (const Flag& flag : flags) {
    absl::StrAppendFormat(&help, "  --%-23s %s\n", absl::StrCat(flag.name, " ", flag.value_name),
                          flag.help);
  }
  return help;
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
