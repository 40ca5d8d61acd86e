#include "engine/sql/query.h"

#include "engine/sql/bind/binder.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

struct Compiled {
  TableNode table;
  bool needs_certain_types = false;
};

absl::StatusOr<Compiled> Compile(Context& context, const Definition& table, Typing typing,
                                 Sources& sources) {
  Compiled compiled;
  WEIR_RETURN_IF_ERROR(Catch("", [&] {
    QueryPlan query;
    Binder binder(context, sources, query);
    query.result = binder.BindDefinition(table);
    if (!typing.keeps_null_type) binder.ReplaceNullType(query.result);
    PushFilters(query);
    PruneColumns(query);
    compiled = {Lower(query),
                typing.certain || query.shows_types || (typing.is_written && query.stops_early)};
  }));
  WEIR_RETURN_IF_ERROR(compiled.table.node->error);
  return compiled;
}

// Whether other columns or types could cure it.
bool IsAboutColumns(const absl::Status& error) {
  return !absl::IsNotFound(error) && !absl::IsUnimplemented(error);
}

// A cast or an overflow may stop a job before a scan meets the row that refutes its guess.
bool MayComeOfGuess(const absl::Status& error) {
  return IsWrongGuess(error) || absl::IsInvalidArgument(error) || absl::IsOutOfRange(error);
}

}  // namespace

absl::Status WithPlan(Context& context, const Definition& table, Typing typing,
                      absl::FunctionRef<absl::Status(const TableNode&)> action) {
  Sources sources;
  while (true) {
    const absl::StatusOr<Compiled> plan = Compile(context, table, typing, sources);
    if (!plan.ok()) {
      if (!IsAboutColumns(plan.status())) return plan.status();
      if (!sources.MayLackColumns() && !(IsAboutTypes(plan.status()) && sources.HasGuess())) {
        sources.WarnOfDoubts();
        return plan.status();
      }
    } else if (!plan->needs_certain_types || !sources.HasGuess()) {
      absl::Status status = action(plan->table);
      if (!MayComeOfGuess(status) || !sources.HasGuess()) return status;
    }
    WEIR_RETURN_IF_ERROR(sources.Survey(context));
  }
}

}  // namespace weir::sql
