// Regular expressions, in RE2's syntax.

#include <algorithm>

#include "arrow/scalar.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/repeats.h"
#include "engine/table/expression/text.h"
#include "re2/re2.h"

namespace weir::scalar {
namespace {

using Groups = absl::InlinedVector<Text, 4>;

// Keeps the last pattern compiled, since it is nearly always a constant.
class Regex {
 public:
  const RE2& Compile(Text pattern, Text flags) {
    if (compiled_ != nullptr && SameText(pattern, compiled_->pattern()) &&
        SameText(flags, flags_)) {
      return *compiled_;
    }
    auto compiled = std::make_shared<const RE2>(pattern, OptionsOf(flags));
    if (!compiled->ok()) Fail("bad regular expression ", Quote(pattern), ": ", compiled->error());
    flags_ = flags;
    compiled_ = std::move(compiled);
    return *compiled_;
  }

 private:
  static RE2::Options OptionsOf(Text flags) {
    RE2::Options options(RE2::Quiet);
    for (const char flag : flags) {
      if (flag == 'c' || flag == 'i') {
        options.set_case_sensitive(flag == 'c');
      } else if (flag == 'l') {
        options.set_literal(true);
      } else if (Text("smnp").contains(flag)) {
        options.set_dot_nl(flag == 's');
      } else if (flag != 'g' && flag != ' ') {
        Fail("the options ", Quote(flags), " may hold only c, i, l, s, m, n, p and g");
      }
    }
    return options;
  }

  std::shared_ptr<const RE2> compiled_;
  std::string flags_;
};

// A group that took no part in the match has no data.
bool Search(const RE2& regex, Text text, size_t from, absl::Span<Text> groups) {
  if (text.data() == nullptr) text = "";
  return regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), groups.size());
}

Text Extract(const RE2& regex, Text text, int64_t group) {
  if (group < 0 || group > 9) Fail("the group must be from 0 to 9, not ", group);
  std::array<Text, 10> groups;
  if (group > regex.NumberOfCapturingGroups()) return {};
  return Search(regex, text, 0, absl::MakeSpan(groups.data(), group + 1)) ? groups[group] : Text();
}

void ExtractAll(TextListWriter& out, const RE2& regex, Text text, int64_t group) {
  if (group < 0) return;
  if (group > regex.NumberOfCapturingGroups()) {
    Fail(Quote(regex.pattern()), " has no group ", group);
  }
  if (text.empty()) text = "";
  Groups groups(group + 1);
  for (size_t at = 0; at <= text.size() && Search(regex, text, at, absl::MakeSpan(groups));) {
    groups[group].data() == nullptr ? out.AddNull() : out.Add(groups[group]);
    const size_t end = groups[0].end() - text.begin();
    at = end > at ? end : NextCharacter(text, at);
  }
}

void Split(TextListWriter& out, const RE2& regex, Text text) {
  for (Text match; !text.empty() && Search(regex, text, 0, {&match, 1});) {
    size_t start = match.data() - text.data();
    if (start == 0 && match.empty()) start = NextCharacter(text, 0);
    if (start == text.size()) break;
    out.Add(text.substr(0, start));
    text.remove_prefix(start + match.size());
  }
  out.Add(text);
}

void Replace(TextWriter& out, const RE2& regex, Text text, Text replacement, bool all,
             std::string& scratch) {
  if (replacement.contains('\\') && !regex.CheckRewriteString(replacement, &scratch)) {
    Fail("bad replacement ", Quote(replacement), ": ", Text(scratch));
  }
  scratch = text;
  if (all) {
    RE2::GlobalReplace(&scratch, regex, replacement);
  } else {
    RE2::Replace(&scratch, regex, replacement);
  }
  out.Append(scratch);
}

void AddExtractToStruct(FunctionTable& table) {
  const auto bind = [](Arguments arguments) -> std::optional<Signature> {
    if (arguments.size() < 3 || arguments.size() > 4 || !IsNested(*arguments[2]->type) ||
        ConstantTexts(*arguments[2]).empty()) {
      return std::nullopt;
    }
    return Signature{TypesOf(arguments), arrow::null()};
  };
  table.Add("regexp_extract", "VARCHAR, VARCHAR, constant list of names", bind, {}).rewrite =
      [](Arguments arguments) {
        std::vector<ExpressionRef> fields;
        std::vector<ExpressionRef> call(arguments.begin(), arguments.end());
        for (const std::string& name : ConstantTexts(*arguments[2])) {
          call[2] = IntegerLiteral(fields.size() / 2 + 1);
          fields.push_back(StringLiteral(name));
          fields.push_back(MakeCall("regexp_extract", call));
        }
        return MakeCall("case", {MakeCall("is_null", {arguments[0]}),
                                 Literal(std::make_shared<arrow::NullScalar>()),
                                 MakeCall("struct_pack", std::move(fields))});
      };
}

// The pattern is the second argument, and the options are the last. Those from `required` on may be
// left out: a group is then 0, and the options are empty.
template <class Lambda>
void AddWithDefaults(FunctionTable& table, Text names, size_t required, const Lambda& lambda) {
  Overload& full = table.AddFallible(names, lambda);
  full.kernel = SkipRepeats(std::move(full.kernel));
  full.check = [](Arguments arguments) {
    const std::optional<Text> pattern = ConstantText(*arguments[1]);
    const std::optional<Text> flags = ConstantText(*arguments.back());
    if (pattern && flags) Regex().Compile(*pattern, *flags);
  };
  const Text name = names.substr(0, names.find(' '));
  for (std::vector<TypeRef> parameters = full.signature.parameters; parameters.size() > required;) {
    const ExpressionRef omitted =
        IsInteger(*parameters.back()) ? IntegerLiteral(0) : StringLiteral("");
    parameters.pop_back();
    table.AddRewrite(names, parameters, [=](Arguments given) {
      std::vector<ExpressionRef> arguments(given.begin(), given.end());
      arguments.push_back(omitted);
      return MakeCall(name, std::move(arguments));
    });
  }
}

}  // namespace

void AddRegex(FunctionTable& table) {
  Regex regex;
  AddWithDefaults(table, "regexp_matches", 2, [regex](Text text, Text pattern, Text flags) mutable {
    return Search(regex.Compile(pattern, flags), text, 0, {});
  });
  AddWithDefaults(table, "regexp_full_match", 2,
                  [regex](Text text, Text pattern, Text flags) mutable {
                    return RE2::FullMatch(text, regex.Compile(pattern, flags));
                  });
  AddWithDefaults(table, "regexp_extract", 2,
                  [regex](Text text, Text pattern, int64_t group, Text flags) mutable {
                    return Extract(regex.Compile(pattern, flags), text, group);
                  });
  AddExtractToStruct(table);
  AddWithDefaults(
      table, "regexp_extract_all", 2,
      [regex](TextListWriter& out, Text text, Text pattern, int64_t group, Text flags) mutable {
        ExtractAll(out, regex.Compile(pattern, flags), text, group);
      });
  AddWithDefaults(table, "regexp_split_to_array string_split_regex str_split_regex", 2,
                  [regex](TextListWriter& out, Text text, Text pattern, Text flags) mutable {
                    Split(out, regex.Compile(pattern, flags), text);
                  });
  AddWithDefaults(table, "regexp_replace", 3,
                  [regex, scratch = std::string()](TextWriter& out, Text text, Text pattern,
                                                   Text replacement, Text flags) mutable {
                    Replace(out, regex.Compile(pattern, flags), text, replacement,
                            flags.contains('g'), scratch);
                  });
  table.Add("regexp_escape", [](TextWriter& out, Text text) { out.Append(RE2::QuoteMeta(text)); });
}

}  // namespace weir::scalar
