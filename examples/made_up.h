#pragma once

// For the examples that make up their own input.

#include <weir/weir.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"

// SplitMix64: a number that looks random and depends on `x` alone.
inline uint64_t Mix(uint64_t x) {
  x += 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// The program's one argument, which the usage calls `name`.
inline absl::StatusOr<int64_t> InputSize(absl::Span<const std::string> args,
                                         std::string_view name) {
  int64_t size = 0;
  if (args.size() == 1 && absl::SimpleAtoi(args[0], &size) && size >= 10) return size;
  return weir::UsageError(absl::StrCat("give one argument, ", name, ": a number of at least 10"));
}
