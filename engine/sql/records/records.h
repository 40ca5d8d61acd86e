#pragma once

// Turns a dataset into a table, and back. Records cross as blocks of the reflective codec, so the
// code is compiled once for all types.

#include <memory>

#include "absl/status/statusor.h"
#include "engine/dataset/nodes.h"
#include "engine/table/table_node.h"

namespace weir::sql {

// `factory` is MakeFromRecords<T>, for the type of `records`.
absl::StatusOr<TableNode> FromRecords(internal::Where where, const NodeRef& records,
                                      FactoryId factory);
std::unique_ptr<Operator> NewFromRecords(OperatorSetup& setup, const serde::TypeDescriptor& type);

template <typename T>
std::unique_ptr<Operator> MakeFromRecords(OperatorSetup& setup) {
  return NewFromRecords(setup, serde::Describe<T>());
}

// `factory` is MakeToRecords<T>. The error says which field has no column, or one of a wrong kind.
absl::StatusOr<NodeRef> ToRecords(internal::Where where, const TableNode& table, RecordType type,
                                  FactoryId factory);
std::unique_ptr<Operator> NewToRecords(OperatorSetup& setup, const serde::TypeDescriptor& type,
                                       std::unique_ptr<Batch> records);

template <typename T>
std::unique_ptr<Operator> MakeToRecords(OperatorSetup& setup) {
  return NewToRecords(setup, serde::Describe<T>(), internal::TypedBatch<T>::New());
}

}  // namespace weir::sql
