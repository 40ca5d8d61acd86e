#pragma once

// The source and the sink of record files, which keep a dataset between jobs.

#include <memory>
#include <string>

#include "engine/dataset/nodes.h"
#include "engine/dataset/output.h"

namespace weir::internal {

using RecordsIn = const void* (*)(const Batch&);

std::unique_ptr<Operator> NewRecordSource(OperatorSetup& setup, std::unique_ptr<Batch> batch);
std::unique_ptr<Operator> NewRecordSink(OperatorSetup& setup, const serde::TypeDescriptor& type,
                                        RecordsIn records);

template <typename T>
std::unique_ptr<Operator> MakeRecordSource(OperatorSetup& setup) {
  return NewRecordSource(setup, TypedBatch<T>::New());
}

template <typename T>
std::unique_ptr<Operator> MakeRecordSink(OperatorSetup& setup) {
  return NewRecordSink(setup, serde::Describe<T>(),
                       [](const Batch& batch) -> const void* { return RowsOf<T>(batch).data(); });
}

NodeRef RecordsNode(Where where, FactoryId source, RecordType type, std::string pattern);
Output RecordsOutput(Where where, const NodeRef& input, FactoryId sink, std::string destination);

}  // namespace weir::internal
