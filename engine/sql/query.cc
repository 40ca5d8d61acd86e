#include "engine/sql/query.h"

#include "engine/sql/bind/binder.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

absl::StatusOr<TableNode> Compile(Context& context, const Definition& table, Typing typing,
                                  Sources& sources) {
  TableNode lowered;
  WEIR_RETURN_IF_ERROR(Catch("", [&] {
    QueryPlan query;
    Binder binder(context, sources, query);
    query.result = binder.BindDefinition(table);
    if (!typing.keeps_null_type) binder.ReplaceNullType(query.result);
    PushFilters(query);
    PruneColumns(query);
    lowered = Lower(query);
  }));
  WEIR_RETURN_IF_ERROR(lowered.node->error);
  return lowered;
}

// Whether other columns or types could cure it.
bool IsAboutColumns(const absl::Status& error) {
  return !absl::IsNotFound(error) && !absl::IsUnimplemented(error);
}

}  // namespace

absl::Status WithPlan(Context& context, const Definition& table, Typing typing,
                      absl::FunctionRef<absl::Status(const TableNode&)> action) {
  Sources sources;
  while (true) {
    const absl::StatusOr<TableNode> plan = Compile(context, table, typing, sources);
    if (!plan.ok()) {
      if (!IsAboutColumns(plan.status())) return plan.status();
      if (!sources.MayLackColumns()) {
        sources.WarnOfDoubts();
        return plan.status();
      }
    } else if (!typing.certain || !sources.HasGuess()) {
      absl::Status status = action(*plan);
      if (!IsWrongGuess(status) || !sources.HasGuess()) return status;
    }
    WEIR_RETURN_IF_ERROR(sources.Survey(context));
  }
}

}  // namespace weir::sql
