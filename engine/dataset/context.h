#pragma once

#include <cstdint>
#include <forward_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/dataset/output.h"
#include "engine/dataset/record_files.h"
#include "engine/dataset/shared_values.h"
#include "engine/dataset/sources.h"
#include "engine/plan/options.h"

namespace weir {

template <typename T>
class Dataset;

namespace internal {
// Keeps `bytes`, which collected records view, for as long as the context lives.
std::string_view Retain(Context& context, std::string bytes);
Driver& DriverOf(Context& context);
void SetCacheLevel(Context& context, Node& node, std::optional<CacheLevel> level);
}  // namespace internal

// A program's connection to its executors, and the source of its datasets. It must outlive every
// action on them. Thread-safe: actions from several threads run side by side.
class Context {
 public:
  // weir::Main() does this. A program with a main() of its own begins it with
  // weir::RunExecutorIfAsked(), and passes its command line as `argv`.
  static absl::StatusOr<std::unique_ptr<Context>> Create(Options options,
                                                         const std::vector<std::string>& argv = {});
  ~Context();

  // The lines of a file, of the files in a folder, or of those that a glob matches.
  Dataset<std::string_view> ReadLines(std::string pattern,
                                      internal::Where where = internal::Where::current());

  // The records that WriteRecords() stored. Their fields are matched with those of T by name.
  template <typename T>
  Dataset<T> ReadRecords(std::string pattern, internal::Where where = internal::Where::current()) {
    return {*this, internal::RecordsNode(where, kFactoryId<internal::MakeRecordSource<T>>,
                                         internal::TypeOf<T>(), std::move(pattern))};
  }

  // 0, 1, ... `end` - 1.
  Dataset<int64_t> Range(int64_t end, internal::Where where = internal::Where::current());
  Dataset<int64_t> Range(int64_t begin, int64_t end, std::optional<int64_t> partitions = {},
                         internal::Where where = internal::Where::current());

  template <typename T>
  Dataset<T> Parallelize(std::vector<T> values, std::optional<int64_t> partitions = {},
                         internal::Where where = internal::Where::current()) {
    internal::TypedBatch<T> batch;
    batch.Reserve(values.size());
    for (auto&& value : values) batch.Emplace([&]() -> T { return std::move(value); });
    return {*this,
            internal::ValuesNode(where, *driver_, internal::TypeOf<T>(),
                                 kFactoryId<internal::MakeValuesSource<T>>, batch, partitions)};
  }

  template <typename T>
  weir::Broadcast<T> Broadcast(const T& value) {
    return weir::Broadcast<T>(NewBlob(serde::Describe<T>(), &value));
  }

  // Counters of one name share a total.
  weir::Counter Counter(std::string name);

  // Computes several outputs as one job, so that work which they share is done once. No folder is
  // replaced and no variable is set unless all tasks succeed.
  absl::Status Run(std::vector<Output> outputs);

  // Writes the file that `--report` names, if any. weir::Main() does this.
  absl::Status WriteReport(const absl::Status& outcome);

  const Options& options() const { return options_; }

 private:
  friend class weir::Counter;
  friend std::string_view internal::Retain(Context&, std::string);
  friend Driver& internal::DriverOf(Context&);

  Context(Options options, std::unique_ptr<Driver> driver);
  absl::StatusOr<BlobRef> NewBlob(const serde::TypeDescriptor& type, const void* value);

  const Options options_;
  const std::unique_ptr<Driver> driver_;
  std::mutex retained_mu_;
  std::forward_list<std::string> retained_;
};

}  // namespace weir
