#include "engine/sql/query.h"

#include <utility>

#include "arrow/type.h"
#include "engine/sql/bind/binder.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

absl::StatusOr<TableNode> Compile(Context& context, const Definition& table, Sources& sources) {
  TableNode lowered;
  WEIR_RETURN_IF_ERROR(Catch("", [&] {
    QueryPlan query;
    query.result = Binder(context, sources, query).BindResult(table);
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

absl::Status WithPlan(Context& context, const Definition& table, Types types,
                      absl::FunctionRef<absl::Status(const TableNode&)> action) {
  Sources sources;
  while (true) {
    const absl::StatusOr<TableNode> plan = Compile(context, table, sources);
    if (!plan.ok()) {
      if (!IsAboutColumns(plan.status()) || !sources.MayLackColumns()) return plan.status();
    } else if (types == Types::kMayBeGuessed || !sources.HasGuess()) {
      absl::Status status = action(*plan);
      if (!IsWrongGuess(status) || !sources.HasGuess()) return status;
    }
    WEIR_RETURN_IF_ERROR(sources.Survey(context));
  }
}

TableNode WithUniqueNames(TableNode table) {
  arrow::FieldVector fields = table.schema->fields();
  std::vector<NamedColumn> columns;
  for (const auto& field : fields) columns.push_back({field->name(), 0});
  MakeNamesUnique(columns);
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = fields[i]->WithName(columns[i].name);
  table.schema = arrow::schema(std::move(fields));
  return table;
}

}  // namespace weir::sql
