#include "engine/plan/flag_parser.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "engine/plan/host_and_port.h"
#include "engine/plan/nearest_name.h"
#include "serde/status.h"

namespace weir {
namespace {

absl::Status UnknownFlag(std::string_view name, absl::Span<const Flag> flags) {
  std::vector<std::string_view> names;
  for (const Flag& flag : flags) names.push_back(flag.name);
  const auto longer =
      std::ranges::find_if(names, [&](auto other) { return other.starts_with(name); });
  const std::string_view nearest = longer != names.end() ? *longer : NearestName(name, names);
  if (!nearest.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("unknown flag --", name, "; did you mean --", nearest, "?"));
  return absl::InvalidArgumentError(
      absl::StrCat("unknown flag --", name,
                   "; --help lists the flags, and words after -- are not taken as flags"));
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
  // A flag whose address is optional is a switch unless one follows.
  const bool lacks_address =
      flag->value_name == "[HOST:PORT]" && (rest.empty() || !ParseAddress(rest.front()).ok());
  if (flag->value_name.empty() || lacks_address) return Setting{.flag = flag, .value = "true"};
  if (rest.empty() || rest.front().starts_with("--")) {
    return absl::InvalidArgumentError(
        absl::StrCat("--", name, " needs a value: --", name, " ", flag->value_name));
  }
  const std::string_view value = rest.front();
  rest.remove_prefix(1);
  return Setting{.flag = flag, .value = value};
}

absl::Status SetFromVariable(const Flag& flag) {
  const std::string variable =
      "WEIR_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.name, {{"-", "_"}}));
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr || *value == '\0') return absl::OkStatus();
  return Annotate(flag.set(value), absl::StrCat(variable, "=", value, " (--", flag.name, ")"));
}

}  // namespace

FlagSetter SetText(std::string& target) {
  return [&target](std::string_view value) {
    target = value;
    return absl::OkStatus();
  };
}

FlagSetter SetSwitch(bool& target) {
  return [&target](std::string_view value) {
    return absl::SimpleAtob(value, &target) ? absl::OkStatus()
                                            : absl::InvalidArgumentError("expected true or false");
  };
}

FlagSetter SetCount(int& target) {
  return [&target](std::string_view value) {
    if (absl::SimpleAtoi(value, &target) && target >= 1) return absl::OkStatus();
    return absl::InvalidArgumentError("expected a whole number of at least 1");
  };
}

FlagSetter SetList(std::vector<std::string>& target) {
  return [&target, first = true](std::string_view value) mutable {
    if (std::exchange(first, false)) target.clear();
    // As "$A,$B" gives if both are unset.
    if (value.contains(',') && value.find_first_not_of(", ") == std::string_view::npos) {
      return absl::InvalidArgumentError("the list has only empty entries");
    }
    for (const std::string_view item : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
      target.emplace_back(absl::StripAsciiWhitespace(item));
    }
    return absl::OkStatus();
  };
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
    WEIR_RETURN_IF_ERROR(Annotate(setting.flag->set(setting.value),
                                  absl::StrCat("--", setting.flag->name, "=", setting.value)));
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

std::string FlagHelp(absl::Span<const Flag> flags) {
  std::string help;
  for (const Flag& flag : flags) {
    absl::StrAppendFormat(&help, "  --%-23s %s\n", absl::StrCat(flag.name, " ", flag.value_name),
                          flag.help);
  }
  return help;
}

}  // namespace weir
