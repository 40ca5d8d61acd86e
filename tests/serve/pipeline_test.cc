// What C++ makes of products that are older or newer than it expects.

#include <arrow/scalar.h>
#include <arrow/table.h>
#include <weir/pipeline.h>

#include <filesystem>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using testing::HasSubstr;

Pipeline Scoring(const std::string& name) {
  const std::string folder = testing::TempDir() + name;
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  Pipeline pipeline(folder);
  pipeline.SetParameter("x", 1);
  pipeline.Sql("points", "SELECT ${x} AS x");
  pipeline.Sql("model", "SELECT max(x) AS top FROM points").Product("model.parquet");
  pipeline.Sql("scored", "SELECT x - top AS score FROM points, model");
  return pipeline;
}

TEST(PipelineTest, AStaleProductIsServedOnlyOnRequest) {
  const auto context = Context::Create({.in_process = true}).value();
  Pipeline pipeline = Scoring("stale");
  ASSERT_TRUE(pipeline.Run(*context).status().ok());
  pipeline.SetParameter("x", 2);
  ServeOptions options = {.load = {{"model"}}};
  EXPECT_THAT(pipeline.Serve(*context, {"points"}, {"scored"}, options).status().message(),
              HasSubstr("out of date"));
  options.allow_stale = true;
  const auto service = pipeline.Serve(*context, {"points"}, {"scored"}, options).value();
  const auto scored = service.Call({Sql(*context, "SELECT 10 AS x").Collect().value()}).value();
  EXPECT_EQ(scored[0]->column(0)->GetScalar(0).ValueOrDie()->ToString(), "9");
}

TEST(PipelineTest, ARunNeverGivesTheProductOfALaterOne) {
  const auto context = Context::Create({.in_process = true}).value();
  Pipeline pipeline = Scoring("later");
  const PipelineRun first = pipeline.Run(*context);
  EXPECT_EQ(first.Output("model").Count().value(), 1);
  pipeline.SetParameter("x", 2);
  ASSERT_TRUE(pipeline.Run(*context).status().ok());
  EXPECT_THAT(first.Output("scored").Count().status().message(), HasSubstr("has been replaced"));
}

}  // namespace
}  // namespace weir
