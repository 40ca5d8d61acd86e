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
};

// Fails if it is too deep or too large.
void CheckTypeSize(const arrow::DataType& type, Span span);

TypeSyntax NamedType(const Name& name, const std::vector<TypeSyntax>& arguments);
TypeSyntax ListType(const TypeSyntax& element, Span span);

}  // namespace weir::sql
