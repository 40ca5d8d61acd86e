#include "engine/pipeline/yaml/step_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/pipeline/yaml/ports.h"
#include "engine/plan/nearest_name.h"

namespace weir::pipeline {
namespace {

constexpr size_t kMaxSteps = 100'000;
constexpr std::string_view kCommonKeys[] = {"product", "inputs",      "outputs",     "params",
                                            "foreach", "schema",      "schema_mode", "checks",
                                            "when",    "side_effect", "serializers"};

// A key that starts with an underscore is for programs, so no message offers it.
std::vector<std::string> KeysOf(const StepKind& kind, const Param& entry) {
  std::vector<std::string> keys = {std::string(kind.name)};
  for (const std::string_view key : kCommonKeys) keys.emplace_back(key);
  for (const std::string_view key : kind.keys) {
    if (!key.starts_with('_') || entry.Find(key) != nullptr) keys.emplace_back(key);
  }
  for (const std::string_view key : kind.shared_keys) {
    if (!std::ranges::contains(keys, key)) keys.emplace_back(key);
  }
  return keys;
}

bool IsSetting(const StepKind& kind, std::string_view key) {
  if (key == kind.name || std::ranges::contains(kCommonKeys, key)) return false;
  return kind.takes_any_key || std::ranges::contains(kind.keys, key) ||
         std::ranges::contains(kind.shared_keys, key);
}

SideEffect ReadSideEffect(const Param& step, const Place& place) {
  const Param* when = Given(step, "when");
  bool is_marked = false;
  if (const Param* marked = Given(step, "side_effect")) {
    const absl::StatusOr<bool> is_on = marked->AsBoolean();
    if (!place.In("side_effect").Check(marked->line, is_on.status())) return SideEffect::kNo;
    is_marked = *is_on;
  }
  if (when == nullptr) return is_marked ? SideEffect::kAlways : SideEffect::kNo;
  if (!is_marked) {
    place.Add(when->line, "when needs side_effect: true; any other step runs only after a change");
  }
  const bool if_changed = place.In("when").Choice(*when, {"always", "changed"}) == 1;
  return if_changed ? SideEffect::kWhenChanged : SideEffect::kAlways;
}

// What an item adds to its step's name.
std::string Label(const Param& item, size_t index) {
  const Param* name = item.is_scalar() ? &item : item.Find("name");
  if (name == nullptr || !name->is_scalar()) return absl::StrCat(index);
  return name->kind() == Param::Kind::kNull ? "null" : AsNamePart(name->text());
}

}  // namespace

StepReader::StepReader(const Param& document, Description& description, Expander& expander,
                       Problems& problems)
    : document_(document), description_(description), expander_(expander), problems_(problems) {}

void StepReader::Read(const std::string& name, const Param& entry) {
  if (description_.steps.size() > kMaxSteps || expander_.is_spent()) return;
  Place(problems_).CheckName("a step", name, entry.line);
  if (!Claim(name, entry.line, false)) return;
  const Place place(problems_, absl::StrCat("step ", name));
  Step step = {.name = name, .scope = description_.params, .line = entry.line};
  const StepKind* kind = place.IsMap(entry, "{sql: SELECT 1}") ? FindKind(entry, place) : nullptr;
  if (kind != nullptr) {
    const Param* foreach = Given(entry, "foreach");
    if (foreach == nullptr) {
      Fill(step, *kind, entry, place);
    } else if (const auto variables = ReadForeach(*foreach, place.In("foreach"))) {
      return Unroll(step, *kind, entry, *variables, place);
    }
  }
  description_.steps.push_back(std::move(step));
  if (description_.steps.size() > kMaxSteps) {
    place.Add(entry.line, absl::StrCat("a pipeline may have ", kMaxSteps, " steps at most"));
  }
}

bool StepReader::Claim(const std::string& name, int line, bool is_item) {
  const auto [first, is_new] = lines_.emplace(absl::AsciiStrToLower(name), line);
  if (is_new) return true;
  const bool is_twin = is_item && first->second == line;
  problems_.Add(line,
                absl::StrCat("there are two steps named ", name,
                             is_twin ? "; make the foreach's items differ in a letter or a "
                                       "digit, or write them as maps with a name"
                                     : ", in any letter case; rename one",
                             is_twin || first->second == 0
                                 ? ""
                                 : absl::StrCat(" (the other is on line ", first->second, ")")));
  return false;
}

const StepKind* StepReader::FindKind(const Param& entry, const Place& place) const {
  std::vector<const StepKind*> found;
  std::vector<std::string> names;
  for (const StepKind* kind : StepKinds()) {
    if (entry.Find(kind->name) != nullptr) found.push_back(kind);
    names.emplace_back(kind->name);
  }
  if (found.size() > 1) {
    place.Add(entry.line, absl::StrCat("it has both ", found[0]->name, " and ", found[1]->name,
                                       "; make it two steps"));
    return nullptr;
  }
  if (found.empty()) {
    for (const std::string& key : entry.keys()) {
      const std::string_view near = NearestName(key, {names.begin(), names.end()});
      if (near.empty() || std::ranges::contains(kCommonKeys, key)) continue;
      place.Add(entry.Find(key)->line, Unknown("key", key, names));
      return nullptr;
    }
    place.Add(entry.line, absl::StrCat("give it one of the keys ", absl::StrJoin(names, ", ")));
    return nullptr;
  }
  if (!found[0]->takes_any_key) place.CheckKeys(entry, KeysOf(*found[0], entry));
  return found[0];
}

std::optional<std::vector<StepReader::Variable>> StepReader::ReadForeach(const Param& written,
                                                                         const Place& place) {
  const std::optional<Param> foreach =
      expander_.Expand(written, description_.params, place.context());
  if (!foreach || !place.IsMap(*foreach, "{year: [2023, 2024]}")) return std::nullopt;
  if (foreach->keys().empty()) {
    place.Add(written.line, "give a variable and its values, as in {year: [2023, 2024]}");
    return std::nullopt;
  }
  std::vector<Variable> variables;
  size_t count = 1;
  for (size_t i = 0; i < foreach->keys().size(); ++i) {
    const std::string& name = foreach->keys()[i];
    const Param& list = foreach->items()[i];
    if (!place.CheckName("a variable", name, list.line)) return std::nullopt;
    if (list.kind() == Param::Kind::kMap || list.kind() == Param::Kind::kNull ||
        (!list.is_scalar() && list.items().empty())) {
      place.Add(list.line, absl::StrCat(name, " needs a list of at least one value"));
      return std::nullopt;
    }
    variables.push_back({name, list.is_scalar() ? std::vector(1, list) : list.items()});
    count *= variables.back().values.size();
    if (description_.steps.size() + count > kMaxSteps) {
      place.Add(written.line, absl::StrCat("a pipeline may have ", kMaxSteps, " steps at most"));
      return std::nullopt;
    }
  }
  return variables;
}

void StepReader::Unroll(const Step& blank, const StepKind& kind, const Param& entry,
                        const std::vector<Variable>& variables, const Place& place) {
  const size_t first = description_.steps.size();
  std::vector<size_t> indexes(variables.size());
  for (bool has_more = true; has_more;) {
    Step step = blank;
    step.foreach = blank.name;
    for (size_t i = 0; i < variables.size(); ++i) {
      const Param& value = variables[i].values[indexes[i]];
      absl::StrAppend(&step.name, "_", Label(value, indexes[i]));
      step.item.Set(variables[i].name, value);
      step.scope.Set(variables[i].name, value);
    }
    if (!Claim(step.name, step.line, true) || !Fill(step, kind, entry, place)) {
      // The other items would mostly repeat the problem.
      description_.steps.resize(first);
      description_.steps.push_back(blank);
      return;
    }
    description_.steps.push_back(std::move(step));
    has_more = false;
    for (size_t i = variables.size(); i-- > 0 && !has_more;) {
      indexes[i] = (indexes[i] + 1) % variables[i].values.size();
      has_more = indexes[i] != 0;
    }
  }
}

bool StepReader::FillParams(Step& step, const Param& entry, const Place& place) {
  const Param* params = Given(entry, "params");
  if (params == nullptr) return true;
  const Place within = place.In("params");
  const bool is_written_out = params->kind() == Param::Kind::kMap;
  const std::optional<Param> map =
      is_written_out ? *params : expander_.Expand(*params, step.scope, within.context());
  if (!map || !within.IsMap(*map, "{share: 0.8}")) return false;
  for (size_t i = 0; i < map->keys().size(); ++i) {
    std::optional<Param> value = map->items()[i];
    if (is_written_out) value = expander_.Expand(map->items()[i], step.scope, within.context());
    if (!value) return false;
    step.params.Append(map->keys()[i], *value);
    step.scope.Set(map->keys()[i], *std::move(value));
  }
  step.params.line = params->line;
  return true;
}

bool StepReader::Fill(Step& step, const StepKind& kind, const Param& entry, const Place& place) {
  const size_t problems_before = problems_.size();
  if (!FillParams(step, entry, place)) return false;
  Param filled = Param::Map();
  for (size_t i = 0; i < entry.keys().size(); ++i) {
    const std::string& key = entry.keys()[i];
    if (key == "foreach") continue;
    if (!expander_.Spend(entry.items()[i])) return false;
    if (key == "params") continue;
    std::optional<Param> value =
        key == kind.name && kind.expands_body_itself
            ? entry.items()[i]
            : expander_.Expand(entry.items()[i], step.scope, place.context());
    if (!value) continue;
    (IsSetting(kind, key) ? step.settings : filled).Append(key, *std::move(value));
  }
  for (const std::string_view key : kind.shared_keys) {
    const Param* shared = Given(document_, key);
    if (shared == nullptr || entry.Find(key) != nullptr) continue;
    if (std::optional<Param> value = expander_.Expand(*shared, description_.params, key)) {
      step.settings.Set(std::string(key), *std::move(value));
    }
  }
  if (kind.expands_body_itself) expander_.SpendOnReferences(*entry.Find(kind.name), step.scope);
  step.settings.line = step.line;
  step.inputs = ReadInputs(filled, place);
  step.outputs = ReadOutputs(filled, place);
  step.side_effect = ReadSideEffect(filled, place);
  step.serializers = ReadSerializers(filled, place);
  if (problems_.size() > problems_before || expander_.is_spent()) return false;
  step.kind = kind.name;
  step.body = *filled.Find(kind.name);
  return true;
}

}  // namespace weir::pipeline
