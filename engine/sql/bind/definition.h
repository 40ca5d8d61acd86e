#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "absl/status/status.h"
#include "engine/formats/source.h"
#include "engine/sql/bind/reshaper.h"
#include "engine/sql/syntax/syntax.h"
#include "engine/table/table_node.h"

namespace weir::sql {

struct Definition;
// By lower-case name.
using Definitions = std::map<std::string, std::shared_ptr<const Definition>>;

struct QueryText {
  std::shared_ptr<const Script> script;
  const Query* query;
  Definitions tables;  // That it may name.
  ReadSite site;
};

// Other columns, which are chosen once those of `input` are known.
struct Reshaped {
  std::shared_ptr<const Definition> input;
  Reshaper reshape;
};

// What a table is. A query is planned together with those that read it, each time that they run.
struct Definition {
  std::variant<QueryText, ReadRequest, Reshaped, TableNode, absl::Status> value;
};

}  // namespace weir::sql
