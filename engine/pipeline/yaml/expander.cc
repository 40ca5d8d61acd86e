#include "engine/pipeline/yaml/expander.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "engine/pipeline/yaml/tree_size.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

constexpr int64_t kMaxGrowthBytes = int64_t{256} << 20;

bool HasReference(const Param& value) {
  return value.kind() == Param::Kind::kText ? value.text().contains("${")
                                            : std::ranges::any_of(value.items(), HasReference);
}

// A list or a map like `shape`, with other values.
Param WithItems(const Param& shape, std::vector<Param> items) {
  Param result = shape.kind() == Param::Kind::kList ? Param::List(std::move(items))
                                                    : Param::Map(shape.keys(), std::move(items));
  result.line = shape.line;
  return result;
}

void ForEachReference(const Param& value, absl::FunctionRef<void(const std::string&)> visit) {
  for (const Param& item : value.items()) ForEachReference(item, visit);
  if (!value.text().contains("${")) return;
  const absl::StatusOr<std::vector<TemplatePart>> parts = SplitTemplate(value.text());
  if (!parts.ok()) return;
  for (const TemplatePart& part : *parts) {
    if (part.reference) visit(*part.reference);
  }
}

// `value` with each ${ spelt so that expanding gives it back.
Param Escaped(const Param& value) {
  if (!HasReference(value)) return value;
  std::vector<Param> items;
  for (const Param& item : value.items()) items.push_back(Escaped(item));
  if (!value.is_scalar()) return WithItems(value, std::move(items));
  return absl::StrReplaceAll(value.text(), {{"${", "$${"}});
}

// A word on a command line has no type of its own, so the default's decides.
absl::StatusOr<Param> Like(const Param& declared, Param value) {
  if (!value.is_scalar() || value.kind() == Param::Kind::kNull) return value;
  // A lone reference may stand for any type.
  if (declared.kind() == Param::Kind::kText && !declared.text().starts_with("${")) {
    return Param(value.text());
  }
  if (declared.kind() == Param::Kind::kBoolean && value.kind() != Param::Kind::kBoolean) {
    return absl::InvalidArgumentError(
        absl::StrCat("its default is a boolean, so give true or false, and not ", value.Json()));
  }
  if (declared.kind() != Param::Kind::kList) return value;
  if (!value.text().empty() && !value.text().contains(',')) return Param::List({std::move(value)});
  return absl::InvalidArgumentError(
      absl::StrCat("its default is a list, so put the items in brackets: '[", value.text(), "]'"));
}

absl::Status Override(Param& map, std::string_view path, Param value) {
  const std::string name(path.substr(0, path.find('.')));
  const Param* declared = map.Find(name);
  if (declared == nullptr) {
    return absl::NotFoundError(
        map.keys().empty()
            ? absl::StrCat("unknown parameter ", name, "; declare it under params, with a default")
            : Unknown("parameter", name, map.keys()));
  }
  if (name.size() < path.size()) {
    Param inner = *declared;
    WEIR_RETURN_IF_ERROR(Override(inner, path.substr(name.size() + 1), std::move(value)));
    value = std::move(inner);
  } else {
    WEIR_ASSIGN_OR_RETURN(value, Like(*declared, std::move(value)));
  }
  value.line = declared->line;
  map.Set(name, std::move(value));
  return absl::OkStatus();
}

// Expands each parameter after those that it names.
class ParamResolver {
 public:
  ParamResolver(const Param& declared, Expander& expander, Problems& problems)
      : declared_(declared),
        expander_(expander),
        problems_(problems),
        values_(declared.items()),
        states_(values_.size(), State::kWaiting) {
    for (size_t i = 0; i < values_.size(); ++i) indexes_[declared.keys()[i]] = i;
  }

  std::optional<Param> ResolveAll() {
    bool ok = true;
    for (size_t i = 0; i < values_.size(); ++i) ok &= Resolve(i);
    if (!ok) return std::nullopt;
    return WithItems(declared_, std::move(values_));
  }

 private:
  enum class State : uint8_t { kWaiting, kDone, kFailed };

  bool Resolve(size_t index) {
    if (states_[index] != State::kWaiting) return states_[index] == State::kDone;
    const std::string& name = declared_.keys()[index];
    const int line = values_[index].line;
    if (const auto first = std::ranges::find(path_, name); first != path_.end()) {
      problems_.Add(line, absl::StrCat("parameters refer to each other in a cycle: ",
                                       absl::StrJoin(first, path_.end(), " -> "), " -> ", name));
      return false;
    }
    if (path_.size() == kMaxDepth) {
      problems_.Add(line, absl::StrCat("parameter ", name, " ends a chain of more than ", kMaxDepth,
                                       " references; shorten it"));
      return false;
    }
    path_.push_back(name);
    const bool ok = Fill(index);
    path_.pop_back();
    states_[index] = ok ? State::kDone : State::kFailed;
    return ok;
  }

  bool Fill(size_t index) {
    std::vector<std::string> names;
    ForEachReference(values_[index], [&](const std::string& reference) {
      if (!reference.starts_with("env.")) names.push_back(reference.substr(0, reference.find('.')));
    });
    const std::string context = absl::StrCat("parameter ", declared_.keys()[index]);
    Param scope = Param::Map();
    for (const std::string& name : names) {
      const auto found = indexes_.find(name);
      if (found == indexes_.end()) {
        problems_.Add(values_[index].line,
                      absl::StrCat(context, ": ", Unknown("parameter", name, declared_.keys())));
        return false;
      }
      if (!Resolve(found->second)) return false;
      scope.Set(name, values_[found->second]);
    }
    std::optional<Param> value = expander_.Expand(values_[index], scope, context);
    if (!value) return false;
    values_[index] = *std::move(value);
    return true;
  }

  const Param& declared_;
  Expander& expander_;
  Problems& problems_;
  std::vector<Param> values_;
  std::vector<State> states_;
  absl::flat_hash_map<std::string_view, size_t> indexes_;
  std::vector<std::string> path_;
};

}  // namespace

Expander::Expander(const Param& document, Problems& problems)
    : problems_(problems), bytes_left_(kMaxGrowthBytes + Measure(document).bytes) {}

bool Expander::Spend(const Param& value) { return Spend(Measure(value).bytes, value.line); }

void Expander::SpendOnReferences(const Param& value, const Param& scope) {
  ForEachReference(value, [&](const std::string& reference) {
    if (!is_spent()) Spend(Measure(LookUp(scope, reference).value_or(Param())).bytes, value.line);
  });
}

bool Expander::Spend(int64_t bytes, int line) {
  if (is_spent()) return false;
  bytes_left_ -= bytes;
  if (is_spent()) {
    problems_.Add(line,
                  "references and foreach add more than 256 MiB to the pipeline; repeat less");
  }
  return !is_spent();
}

std::optional<Param> Expander::Expand(const Param& value, const Param& scope,
                                      std::string_view context) {
  if (!HasReference(value)) return value;
  if (value.is_scalar()) return ExpandText(value, scope, context);
  std::vector<Param> items;
  for (const Param& item : value.items()) {
    if (std::optional<Param> filled = Expand(item, scope, context)) {
      items.push_back(*std::move(filled));
    }
  }
  if (items.size() < value.items().size()) return std::nullopt;
  return WithItems(value, std::move(items));
}

std::optional<Param> Expander::ExpandText(const Param& text, const Param& scope,
                                          std::string_view context) {
  const absl::StatusOr<std::vector<TemplatePart>> parts = SplitTemplate(text.text());
  if (is_spent() || !problems_.Check(text.line, context, parts.status())) return std::nullopt;
  for (const TemplatePart& part : *parts) {
    if (!part.reference) continue;
    const absl::StatusOr<Param> value = LookUp(scope, *part.reference);
    if (!problems_.Check(text.line, context, value.status())) return std::nullopt;
    const TreeSize size = Measure(*value);
    if (size.depth > kMaxDepth) {
      problems_.Add(text.line, absl::StrCat(context, ": ${", *part.reference,
                                            "} is nested more than ", kMaxDepth, " deep"));
      return std::nullopt;
    }
    if (!Spend(size.bytes, text.line)) return std::nullopt;
  }
  absl::StatusOr<Param> result = weir::Expand(text, scope);
  if (!problems_.Check(text.line, context, result.status())) return std::nullopt;
  result->line = text.line;
  return *std::move(result);
}

std::optional<Param> Expander::ResolveParams(const Param& declared, const Param& overrides) {
  Param params = declared;
  bool ok = true;
  for (size_t i = 0; i < overrides.keys().size(); ++i) {
    const std::string& name = overrides.keys()[i];
    ok &= problems_.Check(declared.line, absl::StrCat("cannot set ", name),
                          Override(params, name, Escaped(overrides.items()[i])));
  }
  return ok ? ParamResolver(params, *this, problems_).ResolveAll() : std::nullopt;
}

}  // namespace weir::pipeline
