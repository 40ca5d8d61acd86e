#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "engine/dataset/context.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/source.h"
#include "engine/formats/text_reader.h"
#include "engine/formats/value_text.h"
#include "engine/io/file.h"
#include "engine/table/files.h"
#include "tests/engine/io/test_folder.h"

namespace weir {
namespace {

Input InMemory(std::string name, std::string bytes) {
  return {std::move(name),
          std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes)))};
}

void AppendRows(const arrow::RecordBatch& batch, std::string& out) {
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    for (const auto& column : batch.column_data()) AppendJson(*column, row, out += ' ');
    out += ';';
  }
}

absl::StatusOr<std::string> Convert(const Input& input, std::string_view format) {
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  std::unique_ptr<TableWriter> writer;
  WEIR_RETURN_IF_ERROR(ReadTable(input, {}, [&](const arrow::RecordBatch& batch) -> absl::Status {
    EXPECT_TRUE(batch.ValidateFull().ok()) << batch.ValidateFull().ToString();
    if (writer == nullptr) {
      WEIR_ASSIGN_OR_RETURN(writer, NewTableWriter(format, batch.schema(), {}, out));
    }
    return writer->Write(batch);
  }));
  WEIR_RETURN_IF_ERROR(writer->Finish());
  return out->Finish().ValueOrDie()->ToString();
}

TEST(FormatsTest, BytesInMemoryPassThroughEveryFormatWithNoJob) {
  const std::string csv = "n,t\n1,\"007\"\n,\"a\nb\"\n";
  for (const std::string format : {"csv", "tsv", "jsonl", "json", "parquet", "arrow"}) {
    const std::string bytes = Convert(InMemory("in.csv", csv), format).value();
    EXPECT_EQ(Convert(InMemory("in." + format, bytes), "csv").value(), "n,t\n1,007\n,\"a\nb\"\n")
        << format;
  }
  EXPECT_EQ(Convert(InMemory("in.csv", "a,b\n"), "csv").value(), "a,b\n");
}

TEST(FormatsTest, ASplitAnywhereIsRightOrIsFoundOut) {
  std::mt19937 random(1);
  const SchemaRef table =
      arrow::schema({arrow::field("a", arrow::utf8()), arrow::field("b", arrow::utf8())});
  const std::vector<std::string> cells = {
      "1", "9\" fan", "\"x\n9,y\"", "\"\n1,2\n3,4\n\"", "\"\"\"\"", "\",\r\n\"", ""};
  int wrong_guesses = 0;
  for (int round = 0; round < 60; ++round) {
    std::string text = "a,b\n";
    for (int row = 0; row < 5; ++row) {
      absl::StrAppend(&text, cells[random() % cells.size()], ",", cells[random() % cells.size()],
                      random() % 2 == 0 ? "\n" : "\r\n");
    }
    const auto reader =
        (*FindFormat("csv"))->open_text({InMemory("f.csv", text), {}, table, true}).value();
    const auto read = [&](const std::vector<TextSpan>& spans) -> absl::StatusOr<std::string> {
      std::string rows;
      for (const TextSpan& span : spans) {
        WEIR_RETURN_IF_ERROR(
            reader->Read({span, table, {0, 1}, true}, [&](const arrow::RecordBatch& batch) {
              AppendRows(batch, rows);
              return absl::OkStatus();
            }));
      }
      return rows;
    };
    const std::string want = read({TextSpan()}).value();
    ASSERT_EQ(std::ranges::count(want, ';'), 5) << text;
    for (int64_t cut = 1; cut < std::ssize(text); ++cut) {
      const auto got = read({{.end = cut, .is_exact = false}, {.begin = cut, .is_exact = false}});
      ASSERT_TRUE(got.ok() ? *got == want : IsWrongGuess(got.status())) << text << cut;
      wrong_guesses += got.ok() ? 0 : 1;
    }
  }
  EXPECT_GT(wrong_guesses, 0);
}

// What inference lets through, a scan must be able to read, and a writer to write again.
TEST(FormatsTest, DamagedTextIsRefusedOrReadsBackTheSame) {
  std::mt19937 random(2);
  const std::string noise("\",;\n\r{}[]:\\ -0.e\xFF\0", 18);
  int accepted = 0;
  for (const auto& [format, clean] : std::vector<std::pair<std::string, std::string>>{
           {"csv", "id,t,x,day\n1,\"a,b\",2.5,2024-03-01\n2,NA,,2024-03-02\n3,c,1e3,\n"},
           {"jsonl",
            "{\"a\":1,\"s\":{\"l\":[1.5,null]}}\n{\"a\":20,\"t\":\"x\\n\",\"s\":{\"b\":true}}"
            "\n"}}) {
    for (int round = 0; round < 3000; ++round) {
      std::string text = clean;
      for (int change = 0; change <= round % 3; ++change)
        text[random() % text.size()] = noise[random() % noise.size()];
      const absl::StatusOr<std::string> first = Convert(InMemory("f." + format, text), "jsonl");
      if (!first.ok()) {
        ASSERT_THAT(first, FailsWith("f." + format + ":")) << text;
        ASSERT_THAT(first, testing::Not(FailsWith("is not of the type"))) << text;
        continue;
      }
      ++accepted;
      const std::string written = Convert(InMemory("f." + format, text), format).value();
      ASSERT_EQ(Convert(InMemory("f." + format, written), "jsonl").value_or("refused"), *first)
          << text << "\n"
          << written;
    }
  }
  EXPECT_GT(accepted, 1000);
}

// A format as a user adds one: each byte is a row.
class BytesReader final : public FileReader {
 public:
  explicit BytesReader(Input input) : input_(std::move(input)) {}

  absl::StatusOr<FileFacts> Describe() override { return FileFacts{.schema = schema_}; }

  absl::Status Read(const Piece& /*piece*/, const std::vector<int>& columns,
                    BatchConsumer consume) override {
    WEIR_ASSIGN_OR_RETURN(const auto bytes,
                          FromArrow(input_.bytes->ReadAt(0, *input_.bytes->GetSize())));
    const auto column = arrow::ArrayData::Make(arrow::uint8(), bytes->size(), {nullptr, bytes});
    return consume(
        **arrow::RecordBatch::Make(schema_, bytes->size(), {column})->SelectColumns(columns));
  }

 private:
  const Input input_;
  const SchemaRef schema_ = arrow::schema({arrow::field("byte", arrow::uint8())});
};

class BytesWriter final : public TableWriter {
 public:
  explicit BytesWriter(const WriterSetup& setup) : out_(setup.out) {}

  absl::Status Write(const arrow::RecordBatch& batch) override {
    return FromArrow(out_->Write(batch.column_data(0)->GetValues<uint8_t>(1), batch.num_rows()));
  }
  absl::Status Finish() override { return FromArrow(out_->Write("end")); }

 private:
  const std::shared_ptr<arrow::io::OutputStream> out_;
};

[[maybe_unused]] const bool kHasBytes = RegisterFormat(
    {.name = "bytes",
     .extensions = {".bytes"},
     .open = [](Input input,
                const FormatOptions&) { return std::make_unique<BytesReader>(std::move(input)); },
     .new_writer = [](const WriterSetup& setup) { return std::make_unique<BytesWriter>(setup); }});

using AddedFormatTest = FolderTest;

TEST_F(AddedFormatTest, JobsReadAndWriteIt) {
  Put("d/a.bytes", "ab");
  Put("d/b.BYTES", "c");
  const auto context = Context::Create({.slots = 2, .in_process = true}).value();
  const TableNode rows =
      Scan("Scan", TableSource::Open({.patterns = {Path("d")}}).value(), {0}, {});
  EXPECT_EQ(Write(*context, rows, {.path = Path("all.bytes")}).value(), 3);
  EXPECT_EQ(ReadFile(Path("all.bytes")).value(), "abcend");
  EXPECT_EQ(Write(*context, rows, {.path = Path("all.csv")}).value(), 3);
  EXPECT_EQ(ReadFile(Path("all.csv")).value(), "byte\n97\n98\n99\n");
}

}  // namespace
}  // namespace weir
