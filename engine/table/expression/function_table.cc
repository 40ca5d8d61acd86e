#include "engine/table/expression/function_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace weir::scalar {
namespace {

struct Match {
  Signature signature;
  int cost = 0;
};

std::optional<Match> MatchSignature(const Signature& signature, Arguments arguments) {
  if (arguments.size() != signature.parameters.size()) return std::nullopt;
  const bool zoned =
      std::ranges::any_of(arguments, [](const auto& argument) { return IsZoned(*argument->type); });
  const auto adapt = [&](TypeRef& type) {
    if (zoned && type->id() == arrow::Type::TIMESTAMP) type = ZonedTimestampType();
  };
  Match match{signature};
  adapt(match.signature.result);
  for (size_t i = 0; i < arguments.size(); ++i) {
    adapt(match.signature.parameters[i]);
    const std::optional<int> cost = ImplicitCastCost(arguments[i], match.signature.parameters[i]);
    if (!cost) return std::nullopt;
    match.cost += *cost;
  }
  return match;
}

std::optional<Match> MatchOverload(const Overload& overload, Arguments arguments) {
  if (!overload.bind) return MatchSignature(overload.signature, arguments);
  std::optional<Signature> signature = overload.bind(arguments);
  if (!signature) return std::nullopt;
  Match match{*std::move(signature)};
  for (size_t i = 0; i < arguments.size(); ++i) {
    match.cost += ImplicitCastCost(arguments[i], match.signature.parameters[i]).value_or(1);
  }
  return match;
}

std::string ListTypes(const std::vector<TypeRef>& types) {
  return absl::StrJoin(types, ", ",
                       [](std::string* out, const TypeRef& type) { *out += TypeName(*type); });
}

}  // namespace

const FunctionTable& FunctionTable::Get() {
  static const auto* const kTable = new FunctionTable;
  return *kTable;
}

FunctionTable::FunctionTable() {
  for (const auto add :
       {AddArithmetic, AddComparisons, AddLogic, AddMath, AddStrings, AddLike, AddRegex, AddBytes,
        AddDateParts, AddDateArithmetic, AddDateFormats, AddLists, AddStructs}) {
    add(*this);
  }
  for (const auto& [name, numbers] : numbers_) {
    if (absl::ascii_isalpha(name[0])) names_.push_back(name);
  }
  std::ranges::sort(names_);
}

Overload& FunctionTable::Insert(std::string_view names, Overload overload) {
  for (const std::string_view name : absl::StrSplit(names, ' ')) {
    numbers_[name].push_back(overloads_.size());
  }
  return overloads_.emplace_back(std::move(overload));
}

Overload& FunctionTable::Add(std::string_view names, Signature signature, Kernel kernel) {
  return Insert(names, {.signature = std::move(signature), .kernel = std::move(kernel)});
}

Overload& FunctionTable::Add(std::string_view names, std::string_view takes, Binder bind,
                             Kernel kernel) {
  return Insert(names, {.takes = takes, .bind = std::move(bind), .kernel = std::move(kernel)});
}

void FunctionTable::AddRewrite(std::string_view names, std::vector<TypeRef> parameters,
                               Rewriter rewrite) {
  Insert(names,
         {.signature = {std::move(parameters), arrow::null()}, .rewrite = std::move(rewrite)});
}

void FunctionTable::AddRewrite(std::string_view names, std::string_view takes, size_t arity,
                               Rewriter rewrite) {
  const auto bind = [arity](Arguments arguments) -> std::optional<Signature> {
    if (arguments.size() != arity) return std::nullopt;
    return Signature{TypesOf(arguments), arrow::null()};
  };
  Insert(names, {.takes = takes, .bind = bind, .rewrite = std::move(rewrite)});
}

std::pair<int, Signature> FunctionTable::Resolve(std::string_view name, Arguments arguments) const {
  const auto found = numbers_.find(name);
  if (found == numbers_.end()) Fail("there is no function ", name);
  std::optional<Match> best;
  int best_number = 0;
  for (const int number : found->second) {
    std::optional<Match> match = MatchOverload(overloads_[number], arguments);
    // If each would fail, the first is the likeliest to have been meant.
    if (match && (!best || match->cost < std::min(best->cost, kFailingCost))) {
      best = std::move(match);
      best_number = number;
    }
  }
  if (best) return {best_number, std::move(best->signature)};

  std::vector<std::string> choices;
  for (const int number : found->second) {
    const Overload& overload = overloads_[number];
    std::string choice = absl::StrCat(
        "(", overload.bind ? overload.takes : ListTypes(overload.signature.parameters), ")");
    if (!std::ranges::contains(choices, choice)) choices.push_back(std::move(choice));
  }
  Fail(absl::ascii_isalpha(name[0]) ? "" : "the operator ", name, " cannot take (",
       ListTypes(TypesOf(arguments)), "); it takes ", absl::StrJoin(choices, " or "));
}

}  // namespace weir::scalar
