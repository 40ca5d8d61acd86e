#pragma once

// A user's function travels as its type, and the values that follow it through the codec.

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/dataset/shared_values.h"
#include "engine/executor/operator.h"
#include "engine/executor/parameters.h"
#include "engine/plan/node.h"
#include "serde/codec.h"

namespace weir {
namespace internal {

template <auto F>
struct NamedFunction {
  template <typename... A>
  auto operator()(A&&... args) const -> decltype(std::invoke(F, std::forward<A>(args)...)) {
    return std::invoke(F, std::forward<A>(args)...);
  }
};

}  // namespace internal

// Makes a named function, or a pointer to a member, usable in an operator: Map(weir::fn<Parse>).
template <auto F>
inline constexpr internal::NamedFunction<F> fn{};

namespace internal {

// Stands for an argument that was not given. An operator's source line comes from a default
// argument, which cannot follow a parameter pack.
struct NoArgument {};

// Encodes a value for `node` and records its type, for --registration-required. A failure becomes
// the node's error.
std::string EncodeOrFail(const serde::TypeDescriptor& type, const void* value, Node& node);
void AddArgument(const serde::TypeDescriptor& type, const void* value, Node& node);
void AddBroadcast(const serde::TypeDescriptor& type, const absl::StatusOr<BlobRef>& blob,
                  Node& node);

// Pack() runs on the driver. The constructor and get() run in a task.
template <typename Arg>
struct Argument {
  static void Pack(const Arg& arg, Node& node) { AddArgument(serde::Describe<Arg>(), &arg, node); }
  Argument(std::string_view bytes, TaskContext& /*task*/) : value(DecodeOrThrow<Arg>(bytes)) {}
  const Arg& get() const { return value; }

  Arg value;
};

template <>
struct Argument<const char*> : Argument<std::string> {
  using Argument<std::string>::Argument;
};

template <typename T>
struct Argument<Broadcast<T>> {
  static void Pack(const Broadcast<T>& arg, Node& node) {
    AddBroadcast(serde::Describe<T>(), arg.blob_, node);
  }
  Argument(std::string_view bytes, TaskContext& task)
      : blob(task.find_blob(DecodeOrThrow<BlobId>(bytes))),
        value(static_cast<const T*>(blob->Decoded([](std::string_view encoded) {
          return std::shared_ptr<const void>(new T(DecodeOrThrow<T>(encoded)));
        }))) {}
  const T& get() const { return *value; }

  std::shared_ptr<StoredBlob> blob;
  const T* value;
};

template <>
struct Argument<Counter> {
  static void Pack(const Counter& arg, Node& node) { node.op.arguments.push_back(*arg.name_); }
  Argument(std::string_view name, TaskContext& task)
      : value(&task.outcome.counters[std::string(name)]) {}
  Counter& get() { return value; }

  Counter value;
};

template <typename R>
struct Unwrapped {
  using type = R;
};
template <typename T>
struct Unwrapped<absl::StatusOr<T>> {
  using type = T;
};
template <>
struct Unwrapped<absl::Status> {
  using type = void;
};

// F and its arguments, in a task.
template <typename F, typename... Args>
class Function {
  static_assert(std::is_empty_v<F> && std::is_default_constructible_v<F>,
                "A function that Weir runs must capture nothing. Write a lambda with empty "
                "brackets, or weir::fn<Name> for a named function, and pass the values that it "
                "needs after it: Filter([](const Sale& s, int64_t least) { ... }, least).");

 public:
  template <typename... In>
  static constexpr bool kTakes =
      std::is_invocable_v<F&, In..., decltype(std::declval<Argument<Args>&>().get())...>;

  explicit Function(const OperatorSetup& setup)
      : Function(setup, std::index_sequence_for<Args...>()) {}

  static constexpr bool kCounts = (std::is_same_v<Args, Counter> || ...);

  // An error that F returns in a Status or a StatusOr is thrown.
  template <typename... In>
  [[gnu::always_inline]] decltype(auto) operator()(In&&... in) {
    using Result = decltype(Invoke(std::index_sequence_for<Args...>(), std::forward<In>(in)...));
    if constexpr (std::is_same_v<Result, typename Unwrapped<Result>::type>) {
      return Invoke(std::index_sequence_for<Args...>(), std::forward<In>(in)...);
    } else {
      return Unwrap(Invoke(std::index_sequence_for<Args...>(), std::forward<In>(in)...));
    }
  }

  // Calls F with a record first. F may take a std::string where the record is a view.
  template <typename Record, typename... More>
  [[gnu::always_inline]] decltype(auto) OnRecord(const Record& record, More&... more) {
    if constexpr (!kTakes<const Record&, More&...> && std::is_same_v<Record, std::string_view>) {
      return (*this)(std::as_const(text_.assign(record)), more...);
    } else {
      return (*this)(record, more...);
    }
  }

 private:
  template <size_t... I>
  Function([[maybe_unused]] const OperatorSetup& setup, std::index_sequence<I...> /*indexes*/)
      : arguments_(Argument<Args>(setup.spec.arguments[I], setup.task)...) {}

  template <size_t... I, typename... In>
  [[gnu::always_inline]] decltype(auto) Invoke(std::index_sequence<I...> /*indexes*/, In&&... in) {
    return F()(std::forward<In>(in)..., std::get<I>(arguments_).get()...);
  }

  static void Unwrap(const absl::Status& status) {
    if (!status.ok()) ThrowStatus(status);
  }
  template <typename T>
  static T Unwrap(absl::StatusOr<T>&& result) {
    Unwrap(result.status());
    return *std::move(result);
  }

  std::tuple<Argument<Args>...> arguments_;
  std::string text_;
};

// Drops the trailing NoArguments.
template <typename Done, typename... Rest>
struct BindArguments {
  using type = Done;
};
template <typename F, typename... Done, typename Next, typename... Rest>
  requires(!std::is_same_v<Next, NoArgument>)
struct BindArguments<Function<F, Done...>, Next, Rest...>
    : BindArguments<Function<F, Done..., Next>, Rest...> {};

template <typename F, typename... Args>
using FunctionOf = typename BindArguments<Function<F>, Args...>::type;

template <>
struct Argument<NoArgument> {
  static void Pack(NoArgument /*arg*/, Node& /*node*/) {}
};

template <typename... Args>
void PackArguments(Node& node, const Args&... args) {
  (Argument<Args>::Pack(args, node), ...);
}

// Any other conversion could drop a fraction, wrap a sum, or leave a view of a temporary.
template <typename Result, typename Total>
concept FitsTotal =
    std::is_same_v<Result, Total> ||
    (std::is_arithmetic_v<Total> && (std::is_same_v<Result, decltype(+std::declval<Total>())> ||
                                     requires(Result result) { Total{result}; }));

// `fn` either returns the new total, or changes its first argument and returns nothing.
template <typename Fn, typename Total, typename Value>
[[gnu::always_inline]] inline void Fold(Fn& fn, Total& total, const Value& value) {
  constexpr bool kMoves = Fn::template kTakes<Total&&, const Value&>;
  using First = std::conditional_t<kMoves, Total&&, Total&>;
  using Result = decltype(fn(static_cast<First>(total), value));
  if constexpr (std::is_void_v<Result>) {
    static_assert(!kMoves,
                  "A function that combines values must return the result, or take its first "
                  "argument as `Total&` and change it.");
    fn(static_cast<First>(total), value);
  } else {
    static_assert(FitsTotal<std::remove_cvref_t<Result>, Total>,
                  "A function that combines values must return the type of the total. Map the "
                  "values to that type first (std::string, to join views), or give a zero of it.");
    total = Total(fn(static_cast<First>(total), value));  // The result may be `total` itself.
  }
}

// What a Function gives for a record, as a value.
template <typename Fn, typename Record>
using ResultOf =
    std::remove_cvref_t<decltype(std::declval<Fn&>().OnRecord(std::declval<const Record&>()))>;

}  // namespace internal
}  // namespace weir
