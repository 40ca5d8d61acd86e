#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/dataset/nodes.h"

namespace weir {

class Driver;

namespace internal {

NodeRef LinesNode(Where where, std::string pattern);
NodeRef RangeNode(Where where, int64_t begin, int64_t end, std::optional<int64_t> partitions);

// Yields `values`, which it encodes at once. `factory` calls NewValuesSource().
NodeRef ValuesNode(Where where, Driver& driver, RecordType type, FactoryId factory, Batch& values,
                   std::optional<int64_t> partitions);
std::unique_ptr<Operator> NewValuesSource(OperatorSetup& setup, std::unique_ptr<Batch> batch);

template <typename T>
std::unique_ptr<Operator> MakeValuesSource(OperatorSetup& setup) {
  return NewValuesSource(setup, TypedBatch<T>::New());
}

// A source whose operator's parameters are the std::vector<Split> of the files that `pattern`
// names.
// An empty file has no split, so a format in which it is damage gives the error as `if_empty`.
NodeRef FilesNode(std::string_view name, Where where, FactoryId factory, RecordType type,
                  std::string pattern, const absl::Status& if_empty = {});

}  // namespace internal
}  // namespace weir
