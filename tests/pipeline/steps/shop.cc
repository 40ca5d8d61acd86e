// A `weir` with C++ steps.

#include <cstdlib>
#include <stdexcept>

#include "weir/pipeline.h"

namespace {

struct Number {
  int64_t n;
};

absl::Status Scale(weir::StepCall& step) {
  WEIR_ASSIGN_OR_RETURN(const weir::Param parameter, step.Parameter("by"));
  WEIR_ASSIGN_OR_RETURN(const int64_t factor, parameter.AsInteger());
  const auto scale = [](const Number& number, int64_t by) {
    if (by == 0) std::abort();
    return Number{number.n * by};
  };
  step.Output(weir::ToTable(step.Input("numbers").ToDataset<Number>().Map(scale, factor)));
  return absl::OkStatus();
}
WEIR_STEP(scale, Scale);

absl::Status Count(weir::StepCall& step) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, step.Input("numbers").Count());
  step.OutputBytes("model", absl::StrCat("rows=", rows));
  return absl::OkStatus();
}
WEIR_STEP(count, Count);

absl::Status Describe(weir::StepCall& step) {
  WEIR_ASSIGN_OR_RETURN(const std::string model, step.InputBytes("model"));
  step.Output(weir::Sql(step.context(), absl::StrCat("SELECT ", model.size(), " AS size")));
  return absl::OkStatus();
}
WEIR_STEP(describe, Describe);

WEIR_STEP(fail, [](weir::StepCall&) -> absl::Status { throw std::runtime_error("on purpose"); });

}  // namespace

int main(int argc, char** argv) { return weir::cli::Main(argc, argv); }
