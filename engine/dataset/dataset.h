#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/dataset/aggregate_kernels.h"
#include "engine/dataset/context.h"
#include "engine/dataset/group_kernels.h"
#include "engine/dataset/join_kernel.h"
#include "engine/dataset/nodes.h"
#include "engine/dataset/output.h"
#include "engine/dataset/record_operators.h"
#include "engine/dataset/user_function.h"
#include "serde/status.h"

// Up to four values may follow a function. They are spelt out because a parameter pack cannot be
// followed by the default argument that records the caller's source line.
#define WEIR_ARG_TYPES                                                    \
  typename A1 = internal::NoArgument, typename A2 = internal::NoArgument, \
           typename A3 = internal::NoArgument, typename A4 = internal::NoArgument
#define WEIR_ARGS A1 a1 = {}, A2 a2 = {}, A3 a3 = {}, A4 a4 = {}, Where where = Where::current()
#define WEIR_FUNCTION(F) internal::FunctionOf<F, A1, A2, A3, A4>
#define WEIR_PACK_ARGS [&](Node& node) { internal::PackArguments(node, a1, a2, a3, a4); }

namespace weir {
namespace internal {

template <typename T>
inline constexpr bool kNever = false;

template <typename T>
struct PairTraits {
  static_assert(kNever<T>,
                "This operator needs a dataset of std::pair<Key, Value>. KeyBy makes one.");
};
template <typename K, typename V>
struct PairTraits<std::pair<K, V>> {
  using Key = K;
  using Value = V;
};
template <typename T>
using KeyType = typename PairTraits<T>::Key;
template <typename T>
using ValueType = typename PairTraits<T>::Value;

struct Identity {
  template <typename T>
  const T& operator()(const T& record) const {
    return record;  // NOLINT(bugprone-return-const-ref-from-parameter): it is in a batch.
  }
};

}  // namespace internal

// A lazy, partitioned collection of records. A handle is cheap to copy. Transformations only
// describe work, and actions (the methods that return a Status or a StatusOr) run it.
// docs/api.md describes each method. Thread-safe.
template <typename T>
class Dataset {
  using Where = internal::Where;
  using Pack = absl::FunctionRef<void(Node&)>;

 public:
  using Record = T;

  // For sources.
  Dataset(Context& context, NodeRef node) : context_(&context), node_(std::move(node)) {}

  Context& context() const { return *context_; }
  // For layers that build on the plan.
  const NodeRef& node() const { return node_; }

  // fn(const T&) -> Out.
  template <typename F, WEIR_ARG_TYPES>
  auto Map(F /*fn*/, WEIR_ARGS) const {
    using Fn = WEIR_FUNCTION(F);
    return Transform<internal::ResultOf<Fn, T>, Fn, internal::MapStep>("Map", where,
                                                                       WEIR_PACK_ARGS);
  }

  // fn(const T&, Emitter<Out>& emit).
  template <typename Out = void, typename F, WEIR_ARG_TYPES>
  Dataset<Out> FlatMap(F /*fn*/, WEIR_ARGS) const {
    static_assert(!std::is_void_v<Out>,
                  "Name the type that FlatMap yields, and pass each record to `emit`: "
                  "FlatMap<Out>([](const In& in, auto& emit) { emit(...); }).");
    return Transform<Out, WEIR_FUNCTION(F), internal::FlatMapStep>("FlatMap", where,
                                                                   WEIR_PACK_ARGS);
  }

  // fn(const T&) -> bool.
  template <typename F, WEIR_ARG_TYPES>
  Dataset Filter(F /*fn*/, WEIR_ARGS) const {
    return Narrow<T, internal::FilterOperator<T, WEIR_FUNCTION(F)>>("Filter", where, [&](Node& n) {
      WEIR_PACK_ARGS(n);
      n.row_by_row = n.keeps_keys = true;
    });
  }

  // fn(Group<T>& records, Emitter<Out>& emit), once for each partition.
  template <typename Out, typename F, WEIR_ARG_TYPES>
  Dataset<Out> MapPartitions(F /*fn*/, WEIR_ARGS) const {
    using Op = internal::MapPartitionsOperator<T, Out, WEIR_FUNCTION(F)>;
    return Narrow<Out, Op>("MapPartitions", where, [&](Node& n) {
      WEIR_PACK_ARGS(n);
      n.op.takes_memory = serde::kHasViews<T>;
    });
  }

  // fn(const V&) -> W, for pair<K, W>.
  template <typename F, WEIR_ARG_TYPES>
  auto MapValues(F /*fn*/, WEIR_ARGS) const {
    using Fn = WEIR_FUNCTION(F);
    using Out = std::pair<internal::KeyType<T>, internal::ResultOf<Fn, internal::ValueType<T>>>;
    return Transform<Out, Fn, internal::MapValuesStep>("MapValues", where, WEIR_PACK_ARGS);
  }

  // fn(const T&) -> K, for pair<K, T>.
  template <typename F, WEIR_ARG_TYPES>
  auto KeyBy(F /*fn*/, WEIR_ARGS) const {
    using Fn = WEIR_FUNCTION(F);
    return Transform<std::pair<internal::ResultOf<Fn, T>, T>, Fn, internal::KeyByStep>(
        "KeyBy", where, WEIR_PACK_ARGS);
  }

  Dataset Union(const Dataset& other, Where where = Where::current()) const {
    return {*context_, internal::UnionNode(where, node_, other.node_)};
  }

  Dataset Sample(double fraction, uint64_t seed = 0, Where where = Where::current()) const {
    return {*context_, internal::SampleNode(where, node_, fraction, seed)};
  }

  // fn(V, const V&) -> V, or fn(V&, const V&). It must be associative.
  template <typename F, WEIR_ARG_TYPES>
  Dataset ReduceByKey(F /*fn*/, WEIR_ARGS) const {
    using Policy =
        internal::ReducePolicy<internal::KeyType<T>, internal::ValueType<T>, WEIR_FUNCTION(F)>;
    return Aggregate<Policy>("ReduceByKey", where, Exchange::kByKey, WEIR_PACK_ARGS);
  }

  // add(A, const V&) and merge(A, const A&), each as for ReduceByKey. The values go to `add`.
  template <typename A, typename Add, typename Merge, WEIR_ARG_TYPES>
  auto AggregateByKey(A zero, Add /*add*/, Merge /*merge*/, WEIR_ARGS) const {
    using Policy = internal::AggregatePolicy<internal::KeyType<T>, internal::ValueType<T>, A,
                                             WEIR_FUNCTION(Add), internal::Function<Merge>>;
    return Aggregate<Policy>("AggregateByKey", where, Exchange::kByKey, [&](Node& n) {
      WEIR_PACK_ARGS(n);
      n.op.parameters = internal::EncodeOrFail(serde::Describe<A>(), &zero, n);
    });
  }

  // pair<K, std::vector<V>>.
  auto GroupByKey(Where where = Where::current()) const {
    return Grouped<internal::GatherValues>("GroupByKey", where, [](Node&) {}, *this);
  }
  // fn(const K&, Group<V>&) -> W, for pair<K, W>.
  template <typename F, WEIR_ARG_TYPES>
  auto GroupByKey(F /*fn*/, WEIR_ARGS) const {
    return Grouped<WEIR_FUNCTION(F)>("GroupByKey", where, WEIR_PACK_ARGS, *this);
  }

  // pair<K, pair<std::vector<V>, std::vector<U>>>.
  template <typename Other>
  auto CoGroup(const Dataset<Other>& other, Where where = Where::current()) const {
    return Grouped<internal::GatherValues>("CoGroup", where, [](Node&) {}, *this, other);
  }
  // fn(const K&, Group<V>&, Group<U>&) -> W, for pair<K, W>.
  template <typename Other, typename F, WEIR_ARG_TYPES>
  auto CoGroup(const Dataset<Other>& other, F /*fn*/, WEIR_ARGS) const {
    return Grouped<WEIR_FUNCTION(F)>("CoGroup", where, WEIR_PACK_ARGS, *this, other);
  }

  // pair<K, pair<V, U>>. A side that may lack a match is a std::optional.
  template <typename Other>
  auto Join(const Dataset<Other>& other, Where where = Where::current()) const {
    return Joined<false, false>("Join", where, other);
  }
  template <typename Other>
  auto LeftJoin(const Dataset<Other>& other, Where where = Where::current()) const {
    return Joined<true, false>("LeftJoin", where, other);
  }
  template <typename Other>
  auto FullJoin(const Dataset<Other>& other, Where where = Where::current()) const {
    return Joined<true, true>("FullJoin", where, other);
  }

  Dataset Distinct(Where where = Where::current()) const {
    return Aggregate<internal::DistinctPolicy<T>>("Distinct", where, Exchange::kByRecord,
                                                  [](Node&) {});
  }

  // A stable sort by fn(const T&). A key wrapped in weir::Descending sorts the other way.
  template <typename F, WEIR_ARG_TYPES>
  Dataset SortBy(F /*fn*/, WEIR_ARGS) const {
    using Key = internal::ComputedKey<T, WEIR_FUNCTION(F), false>;
    internal::NodeBuilder builder("SortBy", where, internal::Around<NewSort, KeyReader, Key>(),
                                  node_->type);
    WEIR_PACK_ARGS(builder.node());
    builder.node().op.parameters = SortParameters(std::numeric_limits<uint64_t>::max());
    builder.ShuffleForSort(node_, internal::Around<NewRangeShuffle, KeyReader, Key>(),
                           internal::Around<NewKeySampler, KeyReader, Key>());
    return {*context_, builder.Finish()};
  }

  Dataset Repartition(int64_t partitions, Where where = Where::current()) const {
    return {*context_, internal::RepartitionNode("Repartition", where, node_, partitions)};
  }

  // Keeps the records once an action has computed them. Affects every handle of this dataset.
  Dataset Cache(CacheLevel level = CacheLevel::kSerialized) const {
    internal::SetCacheLevel(*context_, *node_, level);
    return *this;
  }
  void Uncache() const { internal::SetCacheLevel(*context_, *node_, std::nullopt); }

  // In the order of the partitions. Views in the records last as long as the context.
  absl::StatusOr<std::vector<T>> Collect(Where where = Where::current()) const {
    return CollectAs("Collect", where);
  }

  absl::StatusOr<int64_t> Count(Where where = Where::current()) const {
    int64_t count = 0;
    WEIR_RETURN_IF_ERROR(context_->Run({CountTo(&count, where)}));
    return count;
  }

  // `fn` is as for ReduceByKey. An empty dataset is an error.
  template <typename F, WEIR_ARG_TYPES>
  absl::StatusOr<T> Reduce(F /*fn*/, WEIR_ARGS) const {
    const auto fold_partitions = [&](const Dataset& records) {
      using Op = internal::FoldOperator<T, WEIR_FUNCTION(F)>;
      return records.template Narrow<T, Op>("Reduce", where, WEIR_PACK_ARGS);
    };
    const NodeRef parts =
        internal::RepartitionNode("Reduce", where, fold_partitions(*this).node_, 1);
    WEIR_ASSIGN_OR_RETURN(std::vector<T> total,
                          fold_partitions({*context_, parts}).CollectAs("Reduce", where));
    if (total.empty()) return internal::NothingToReduce(where);
    return T(std::move(total[0]));
  }

  // The first `count` records. Computes few more partitions than that needs.
  absl::StatusOr<std::vector<T>> Take(int64_t count, Where where = Where::current()) const {
    std::vector<T> records;
    WEIR_RETURN_IF_ERROR(
        internal::TakeRows(*context_, where, node_, count, internal::CollectInto(&records)));
    return records;
  }

  // The `count` records with the largest fn(const T&), largest first.
  template <typename F = internal::Identity, WEIR_ARG_TYPES>
  absl::StatusOr<std::vector<T>> Top(int64_t count, F /*fn*/ = {}, WEIR_ARGS) const {
    using Key = internal::ComputedKey<T, WEIR_FUNCTION(F), true>;
    const NodeRef top = internal::TopNode(where, node_, internal::Around<NewSort, KeyReader, Key>(),
                                          count, WEIR_PACK_ARGS);
    return Dataset(*context_, top).CollectAs("Top", where);
  }

  // Replaces `folder` with text files, whole or not at all.
  absl::Status WriteLines(std::string folder, Where where = Where::current()) const {
    return context_->Run({WriteLinesTo(std::move(folder), where)});
  }

  // The same with record files, for Context::ReadRecords().
  absl::Status WriteRecords(std::string folder, Where where = Where::current()) const {
    return context_->Run({WriteRecordsTo(std::move(folder), where)});
  }

  // The same actions as outputs of one job, for Context::Run(). CollectTo() appends.
  Output CollectTo(std::vector<T>* records, Where where = Where::current()) const {
    return internal::CollectOutput(*context_, "Collect", where, node_,
                                   internal::CollectInto(records));
  }
  Output CountTo(int64_t* count, Where where = Where::current()) const {
    return internal::CountOutput(where, node_, count);
  }
  Output WriteLinesTo(std::string folder, Where where = Where::current()) const {
    static_assert(std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>,
                  "WriteLines needs a dataset of strings. Map each record to its line first.");
    return internal::LinesOutput(where, node_, std::is_same_v<T, std::string_view>,
                                 std::move(folder));
  }
  Output WriteRecordsTo(std::string folder, Where where = Where::current()) const {
    return internal::RecordsOutput(where, node_, kFactoryId<internal::MakeRecordSink<T>>,
                                   std::move(folder));
  }

 private:
  template <typename>
  friend class Dataset;

  template <typename Out, typename Op>
  Dataset<Out> Narrow(std::string_view name, Where where, Pack pack) const {
    internal::NodeBuilder builder(name, where, kFactoryId<MakeOperator<Op>>,
                                  internal::TypeOf<Out>());
    pack(builder.node());
    builder.Read(node_);
    return {*context_, builder.Finish()};
  }

  template <typename Out, typename Fn, typename Step>
  Dataset<Out> Transform(std::string_view name, Where where, Pack pack) const {
    return Narrow<Out, internal::TransformOperator<T, Out, Fn, Step>>(name, where, [&](Node& n) {
      pack(n);
      n.row_by_row = true;
      n.keeps_keys = std::is_same_v<Step, internal::MapValuesStep>;
    });
  }

  template <typename Policy>
  auto Aggregate(std::string_view name, Where where, Exchange exchange, Pack pack) const {
    using Kernel = internal::TypedAggregate<Policy>;
    const RecordType type = internal::TypeOf<typename Policy::Row>();
    internal::NodeBuilder builder(name, where,
                                  internal::Around<NewAggregate, AggregateKernel, Kernel>(), type);
    pack(builder.node());
    builder.node().shrinks = true;
    builder.Shuffle(node_, exchange,
                    internal::Around<NewCombiningShuffle, AggregateKernel, Kernel>(), type);
    return Dataset<typename Policy::Row>(*context_, builder.Finish());
  }

  // Adds this dataset to an operator that needs it by key.
  template <typename K>
  NodeInput& ShuffleInto(internal::NodeBuilder& builder) const {
    static_assert(std::is_same_v<K, internal::KeyType<T>>,
                  "Both datasets must have the same key type. Map one of them first.");
    return builder.Shuffle(node_, Exchange::kByKey,
                           internal::Around<NewHashShuffle, KeyReader, internal::FirstAsKey<T>>(),
                           node_->type);
  }

  template <typename Fn, typename... Side>
  auto Grouped(std::string_view name, Where where, Pack pack, const Dataset<Side>&... sides) const {
    using K = internal::KeyType<T>;
    using Out = std::pair<K, internal::GroupResult<Fn, K, internal::ValueType<Side>...>>;
    using Kernel = internal::TypedGroup<Fn, K, internal::ValueType<Side>...>;
    internal::NodeBuilder builder(name, where, internal::Around<NewGroup, GroupKernel, Kernel>(),
                                  internal::TypeOf<Out>());
    pack(builder.node());
    (sides.template ShuffleInto<K>(builder), ...);
    return Dataset<Out>(*context_, builder.Finish());
  }

  template <bool kKeepsLeft, bool kKeepsRight, typename Other>
  auto Joined(std::string_view name, Where where, const Dataset<Other>& other) const {
    using K = internal::KeyType<T>;
    using Kernel = internal::TypedJoin<K, internal::ValueType<T>, internal::ValueType<Other>,
                                       kKeepsLeft, kKeepsRight>;
    internal::NodeBuilder builder(name, where, kFactoryId<Kernel::Make>,
                                  internal::TypeOf<typename Kernel::Out>());
    ShuffleInto<K>(builder).repeatable = !kKeepsLeft;
    other.template ShuffleInto<K>(builder).repeatable = !kKeepsRight;
    return Dataset<typename Kernel::Out>(*context_, builder.Finish());
  }

  absl::StatusOr<std::vector<T>> CollectAs(std::string_view name, Where where) const {
    std::vector<T> records;
    WEIR_RETURN_IF_ERROR(context_->Run(
        {internal::CollectOutput(*context_, name, where, node_, internal::CollectInto(&records))}));
    return records;
  }

  Context* context_;
  NodeRef node_;
};

}  // namespace weir

#undef WEIR_ARG_TYPES
#undef WEIR_ARGS
#undef WEIR_FUNCTION
#undef WEIR_PACK_ARGS
