#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/pipeline/model/settings.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/pipeline/steps/query_template.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

class SqlLogic final : public Logic {
 public:
  static absl::StatusOr<std::unique_ptr<const Logic>> Make(const Step& step,
                                                           const std::string& folder) {
    WEIR_ASSIGN_OR_RETURN(const std::string text, step.body.AsText());
    WEIR_ASSIGN_OR_RETURN(FilledQuery filled, FillQuery(text, step.scope));
    WEIR_ASSIGN_OR_RETURN(ParsedQuery query, ParsedQuery::Parse(filled.text));
    WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> paths, query.paths());
    if (step.side_effect != SideEffect::kNo) {
      return absl::InvalidArgumentError("a query has no side effect; give it a product");
    }
    return std::make_unique<SqlLogic>(std::move(query), filled, paths, ReadSite{folder});
  }

  SqlLogic(ParsedQuery query, const FilledQuery& filled, const std::vector<std::string>& paths,
           ReadSite site)
      : query_(std::move(query)), site_(std::move(site)) {
    for (const std::string& table : query_.tables()) signature_.inputs.push_back({.name = table});
    for (const std::string& path : paths) signature_.reads.push_back(site_.Locate(path));
    ingredients_.facts["the query"] = filled.canonical;
    if (!filled.clock.empty()) ingredients_.varies = absl::StrCat("it calls ", filled.clock);
  }

  const Signature& signature() const override { return signature_; }
  absl::StatusOr<Ingredients> FindIngredients() const override { return ingredients_; }
  bool is_lazy() const override { return true; }

  absl::StatusOr<Values> Run(const Call& call) const override {
    NamedTables tables;
    for (const auto& [name, value] : call.inputs) {
      absl::StatusOr<Table> table = AsTable(call.context, value);
      if (!table.ok()) return Annotate(table.status(), absl::StrCat("input ", name));
      tables.emplace(name, *std::move(table));
    }
    const ReadSite site = {.folder = site_.folder, .may_write = call.may_write};
    return Values{{call.step.outputs[0].name, query_.Over(call.context, tables, site)}};
  }

 private:
  const ParsedQuery query_;
  const ReadSite site_;
  Signature signature_ = {
      .names_ignore_case = true, .takes_other_inputs = false, .has_one_output = true};
  Ingredients ingredients_;
};

std::unique_ptr<const Logic> Make(const Step& step, Workshop& workshop) {
  auto logic = SqlLogic::Make(step, workshop.pipeline.folder);
  if (!Settings(step, workshop.problems).Check("", step.body, logic.status())) return nullptr;
  return *std::move(logic);
}

}  // namespace

const StepKind& SqlKind() {
  static const StepKind kind = {.name = "sql", .expands_body_itself = true, .make = Make};
  return kind;
}

}  // namespace weir::pipeline
