#include "arrow/table.h"

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <variant>

#include "absl/strings/str_join.h"
#include "arrow/scalar.h"
#include "tests/engine/dataset/job_test.h"
#include "weir/sql.h"

namespace weir {
namespace {

using absl_testing::IsOkAndHolds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

struct Place {
  std::string city;
  std::optional<float> height;
  bool operator==(const Place&) const = default;
};
WEIR_REGISTER(Place);

struct Trip {
  int64_t id;
  uint8_t seats;
  bool paid;
  std::optional<Place> home;
  std::vector<Place> stops;
  std::map<std::string, int16_t> fares;
  std::array<double, 2> position;
  std::vector<char> ticket;
  std::chrono::sys_days day;
  absl::Time start;
  bool operator==(const Trip&) const = default;
};

Trip MakeTrip(int64_t id) {
  const Place place = {absl::StrCat("é", id),
                       id % 3 == 0 ? std::optional(id / 4.0f) : std::nullopt};
  return {id,
          static_cast<uint8_t>(id),
          id % 2 == 0,
          id % 5 == 0 ? std::nullopt : std::optional(place),
          std::vector(id == 7 ? 2000 : id % 4, place),
          {{"a", static_cast<int16_t>(-id)}, {place.city, 1}},
          {id * 0.5, -1},
          std::vector(id % 3, '\xff'),
          std::chrono::sys_days(std::chrono::days(id - 9)),
          absl::FromUnixMicros(id * 333'333 - 999'999)};
}

std::string Problem(const auto& result) { return std::string(result.status().message()); }

TEST_P(EveryShapeTest, RecordsSurviveAQueryThatReordersTheirFields) {
  std::vector<Trip> want;
  for (int64_t id = 0; id < 5000; ++id) want.push_back(MakeTrip(id));
  const Table trips = ToTable(context().Range(0, 5000, 3).Map(fn<MakeTrip>));
  const Table sorted =
      Sql(context(), "SELECT 1 AS extra, * EXCLUDE id, id::HUGEINT AS ID FROM t ORDER BY id",
          {{"T", trips}});
  EXPECT_TRUE(Value(sorted.ToDataset<Trip>().Collect()) == want);
}

class TableTest : public JobTest {
 protected:
  template <typename T>
  absl::StatusOr<std::vector<T>> Rows(const std::string& query, const NamedTables& tables = {}) {
    return Sql(context(), query, tables).ToDataset<T>().Collect();
  }
};

TEST_F(TableTest, FieldsHaveTheTypesThatSqlExpects) {
  const NamedTables tables = {{"trips", ToTable(context().Parallelize<Trip>({MakeTrip(6)}))}};
  EXPECT_THAT(Rows<std::string>("SELECT concat_ws(' ', typeof(seats), home.city, stops[2].height, "
                                "fares, day, start) FROM trips",
                                tables),
              IsOkAndHolds(ElementsAre(
                  "UTINYINT é6 1.5 {a=-6, é6=1} 1969-12-29 1970-01-01 00:00:00.999999")));
}

TEST_F(TableTest, NumbersAndPairsGoByPosition) {
  using Total = std::pair<std::string_view, double>;
  EXPECT_THAT(Rows<Total>("SELECT 'sum', sum(value) FROM t", {{"t", ToTable(context().Range(5))}}),
              IsOkAndHolds(ElementsAre(Pair("sum", 10))));
}

TEST_F(TableTest, NestedFieldsGoByName) {
  EXPECT_THAT(Rows<std::vector<Place>>("SELECT [{'height': NULL, 'spare': 1, 'City': 'x'}]"),
              IsOkAndHolds(ElementsAre(ElementsAre(Place{"x", {}}))));
}

TEST_F(TableTest, AFieldThatDoesNotFitIsNamed) {
  EXPECT_THAT(Problem(Rows<Place>("SELECT 'x' AS city, 1 AS hieght")),
              HasSubstr("Place.height has no column of its name; did you mean hieght?"));
  EXPECT_THAT(Problem(Rows<Place>("SELECT 1 AS city, 1 AS height")),
              HasSubstr("Place.city is std::string, and its column is INTEGER"));
  EXPECT_THAT(Problem(Rows<std::vector<Place>>("SELECT [{'city': NULL, 'height': 1}]")),
              HasSubstr(".city is null in some row; make it a std::optional"));
  EXPECT_THAT(Problem(Rows<int64_t>("SELECT 1.5")), HasSubstr("its column is DECIMAL(2,1)"));
  EXPECT_THAT(Problem(Rows<int64_t>("SELECT 1, 2")), HasSubstr("takes one column"));
  EXPECT_THAT(Problem(Rows<int64_t>("SELECT 9223372036854775808")),
              HasSubstr("9223372036854775808"));
}

TEST_F(TableTest, RecordsThatATableCannotHoldAreRefused) {
  using Choice = std::variant<int, bool>;
  EXPECT_THAT(Problem(ToTable(context().Parallelize<Choice>({1})).Count()),
              HasSubstr("which a table cannot hold"));
  EXPECT_THAT(Problem(ToTable(context().Parallelize<std::string>({"\xff"})).Count()),
              HasSubstr("is not UTF-8"));
}

TEST_F(TableTest, NothingRunsBeforeAnActionAndErrorsWaitForOne) {
  const Table broken = Sql(context(), "SELECT nope");
  const Table reader = Sql(context(), "FROM t", {{"t", broken}});
  EXPECT_THAT(Problem(reader.Collect()),
              testing::EndsWith("line 1: SELECT nope\n               ^^^^"));
  EXPECT_THAT(Problem(Sql(context(), "SELECT 1; SELECT 2").Count()), HasSubstr("one query"));
  EXPECT_THAT(Stages(), testing::IsEmpty());
}

TEST_F(TableTest, ArrowTablesGoInAndOut) {
  const auto rows = Value(Sql(context(), "SELECT range AS n FROM range(4)").Collect());
  ASSERT_NE(rows, nullptr);
  const Table copy = ToTable(context(), *rows);
  EXPECT_THAT(copy.Count(), IsOkAndHolds(4));
  EXPECT_THAT(Rows<int>("SELECT sum(n) FROM t", {{"t", copy}}), IsOkAndHolds(ElementsAre(6)));
}

TEST_F(TableTest, AWrongGuessInANamedTableIsCured) {
  Put("v.csv", absl::StrCat("v\n", absl::StrJoin(std::vector(500'000, 1), "\n"), "\n2.5\n"));
  const NamedTables tables = {{"t", Sql(context(), absl::StrCat("FROM '", Path("v.csv"), "'"))}};
  EXPECT_THAT(Sql(context(), "FROM t WHERE v > 1", tables).Write(Path("big.csv")), IsOkAndHolds(1));
  EXPECT_THAT(Rows<double>("SELECT sum(v) FROM t", tables), IsOkAndHolds(ElementsAre(500'002.5)));
}

TEST_F(TableTest, ACachedTableOutlivesItsFile) {
  Put("v.csv", "v\n1\n2\n");
  const Table cached = Sql(context(), absl::StrCat("FROM '", Path("v.csv"), "'")).Cache();
  EXPECT_THAT(cached.Count(), IsOkAndHolds(2));
  Put("v.csv", "other\n");
  EXPECT_THAT(Rows<int>("SELECT sum(v) FROM t", {{"t", cached}}), IsOkAndHolds(ElementsAre(3)));
}

TEST(TablesInQueryTest, LeavesOutFilesAndWhatWithDefines) {
  EXPECT_THAT(TablesInQuery("WITH a AS (FROM A), b AS (FROM a JOIN Zed USING (k)) "
                            "FROM b, 'f.csv', range(1), (WITH c AS (SELECT 1) FROM c) "
                            "WHERE k IN (FROM c)"),
              IsOkAndHolds(ElementsAre("a", "c", "zed")));
}

}  // namespace
}  // namespace weir
