// Each mistake must give an error that says what to write. Clang's -verify checks that.

#include <weir/weir.h>

void Mistakes(weir::Context& context) {
  const auto lines = context.ReadLines("input");
  const auto numbers = context.Range(5);
  // expected-error@*:* {{must capture nothing}}
  numbers.Filter([&context](int64_t number) { return number > context.options().slots; });
  // expected-error@*:* {{needs a dataset of std::pair}}
  numbers.GroupByKey();
  // expected-error@*:* {{Name the type that FlatMap yields}}
  numbers.FlatMap([](int64_t number) { return std::vector{number}; });
  // expected-error@*:* {{cannot take a Counter}}
  numbers.SortBy([](int64_t number, weir::Counter&) { return number; }, context.Counter("calls"));
  // expected-error@*:* 2 {{must return the type of the total}}
  lines.Reduce([](auto a, auto b) { return absl::StrCat(a, b); }).IgnoreError();
  numbers.Map([](int64_t number) { return std::pair(number, 0.5); })
      .AggregateByKey(0, std::plus<>(), std::plus<>());
}
