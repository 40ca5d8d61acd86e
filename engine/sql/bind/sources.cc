#include "engine/sql/bind/sources.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "engine/formats/format.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

using enum Expr::Kind;

constexpr std::string_view kGenerators[] = {"range", "generate_series", "unnest"};

std::string KeyOf(const ReadRequest& request) {
  std::string key = request.lists_all_columns ? "all" : "some";
  const auto add = [&](char role, std::string_view text) {
    absl::StrAppend(&key, std::string(1, role), text.size(), ":", text);
  };
  add('f', request.format);
  add('s', request.site.folder);
  for (const std::string& pattern : request.patterns) add('p', pattern);
  for (const auto& [name, value] : request.options) add('o', absl::StrCat(name, "=", value));
  for (const auto& [name, type] : request.column_types) {
    add('c', name);
    add('t', TypeName(*type));
  }
  return key;
}

std::string FormatOf(const Name& function) {
  const std::string lower = Lower(function);
  if (lower == "parquet_scan") return "parquet";
  const std::string_view name = absl::StripSuffix(lower, "_auto");
  if (name == "read_ndjson") return "jsonl";
  std::vector<std::string> functions(std::begin(kGenerators), std::end(kGenerators));
  for (const auto& format : FormatNames()) {
    if (functions.emplace_back(absl::StrCat("read_", format)) == name) return std::string(format);
  }
  FailUnknown(function, "table function", {functions.begin(), functions.end()});
}

bool IsFunction(const Expr& value, std::string_view name) {
  return value.kind == kFunction && value.text == name;
}

std::string Text(const Expr& value) {
  if (value.kind == kColumn && value.path.size() == 1) return value.path[0].text;
  if (value.kind != kString && value.kind != kNumber && value.kind != kBoolean) {
    Fail(value.span, "this must be a plain string, number or boolean");
  }
  return value.text;
}

std::vector<std::string> Texts(const Expr& value) {
  if (!IsFunction(value, "list_value")) return {Text(value)};
  std::vector<std::string> texts;
  for (const Expr* element : value.arguments) texts.push_back(Text(*element));
  return texts;
}

void AddColumnTypes(const Expr& value, ReadRequest& request) {
  if (!IsFunction(value, "struct_pack")) {
    Fail(value.span, "give each column's name and type: {'id': 'BIGINT', 'zip': 'VARCHAR'}");
  }
  for (const Expr* field : value.arguments) {
    if (field->kind != kNamed) Fail(field->span, "this type needs its column's name");
    const std::string type = Text(*field->arguments[0]);
    try {
      request.column_types.emplace_back(field->path[0].text, ParseType(type));
    } catch (const QueryError& error) {
      throw QueryError(field->arguments[0]->span, error.status);
    }
  }
}

// `name => value`, or `name = value`.
std::pair<Name, const Expr*> Option(const Expr& argument) {
  if (argument.kind == kNamed) return {argument.path[0], argument.arguments[0]};
  if (argument.kind != kOperator || argument.text != "=" ||
      argument.arguments[0]->kind != kColumn) {
    Fail(argument.span,
         "an option is written name => value, and several files as a list: ['a', 'b']");
  }
  return {argument.arguments[0]->path.back(), argument.arguments[1]};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const TableSource>> Sources::Open(ReadRequest request) {
  const std::string key = KeyOf(request);
  if (const auto found = opened_.find(key); found != opened_.end()) return found->second;
  WEIR_ASSIGN_OR_RETURN(auto source, TableSource::Open(std::move(request)));
  return opened_[key] = std::move(source);
}

bool Sources::HasGuess() const {
  return std::ranges::any_of(std::views::values(opened_), &TableSource::is_guess);
}

bool Sources::MayLackColumns() const {
  return std::ranges::any_of(std::views::values(opened_), [](const auto& source) {
    return source->is_guess() && source->may_lack_columns();
  });
}

void Sources::WarnOfDoubts() const {
  for (const auto& [key, source] : opened_) source->WarnOfDoubts();
}

absl::Status Sources::Survey(Context& context) {
  for (auto& [key, source] : opened_) {
    if (!source->is_guess()) continue;
    WEIR_ASSIGN_OR_RETURN(source, source->Survey(context));
  }
  return absl::OkStatus();
}

bool ReadsFiles(const FromItem& item) {
  if (item.kind != FromItem::Kind::kFunction) return item.kind == FromItem::Kind::kFile;
  return !std::ranges::contains(kGenerators, Lower(item.name));
}

ReadRequest ReadRequestOf(const FromItem& call, ReadSite site) {
  if (call.kind == FromItem::Kind::kFile) {
    return {.patterns = {call.name.text}, .site = std::move(site)};
  }
  ReadRequest request = {.format = FormatOf(call.name), .site = std::move(site)};
  if (!call.arguments.empty()) request.patterns = Texts(*call.arguments[0]);
  if (request.patterns.empty()) Fail(call.name.span, absl::StrCat(call.name.text, " needs a path"));
  std::vector<std::string> seen;
  for (const Expr* argument : std::views::drop(call.arguments, 1)) {
    const auto [option, value] = Option(*argument);
    const std::string name = Lower(option);
    if (std::ranges::contains(seen, name)) Fail(option.span, absl::StrCat(name, " is given twice"));
    seen.push_back(name);
    if (name == "columns" || name == "types" || name == "dtypes" || name == "column_types" ||
        name == "hive_types") {
      AddColumnTypes(*value, request);
      request.lists_all_columns |= name == "columns";
    } else {
      request.options[name] = absl::StrJoin(Texts(*value), "\n");
    }
  }
  return request;
}

}  // namespace weir::sql
