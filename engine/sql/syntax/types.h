#pragma once

#include <string>
#include <vector>

#include "engine/sql/syntax/syntax.h"

namespace weir::sql {

// A type, or one of a type's arguments.
struct TypeSyntax {
  TypeRef type;  // Null for a number.
  Name label;    // A field's name, or the number.
  std::string spelling;
  int depth = 0;
};

TypeSyntax NamedType(const Name& name, const std::vector<TypeSyntax>& arguments);
TypeSyntax ListType(const TypeSyntax& element, Span span);

}  // namespace weir::sql
