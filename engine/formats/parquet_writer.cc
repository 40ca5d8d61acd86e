#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/byte_size.h"
#include "arrow/util/compression.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/options.h"
#include "engine/formats/streams.h"
#include "engine/io/file_system.h"
#include "parquet/arrow/schema.h"
#include "parquet/arrow/writer.h"
#include "parquet/exception.h"
#include "parquet/file_reader.h"
#include "parquet/file_writer.h"
#include "parquet/metadata.h"
#include "parquet/statistics.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "PAR1";

absl::StatusOr<std::shared_ptr<parquet::WriterProperties>> PropertiesFor(const WriterSetup& setup) {
  OptionReader options(setup.options);
  std::string codec = options
                          .Choice("compression", {"zstd", "snappy", "gzip", "lz4", "brotli",
                                                  "uncompressed", "none"})
                          .value_or("zstd");
  const std::optional<int64_t> level = options.Number("compression_level", -100, 22);
  const bool has_old_encodings = options.Choice("parquet_version", {"v1", "v2"}) == "v1";
  parquet::WriterProperties::Builder builder;
  builder.max_row_group_length(options.Number("row_group_size", 1, 1 << 30).value_or(1 << 19));
  WEIR_RETURN_IF_ERROR(options.status());
  if (codec == "none") codec = "uncompressed";
  WEIR_ASSIGN_OR_RETURN(
      const auto type,
      FromArrow(arrow::util::Codec::GetCompressionType(codec == "lz4" ? "lz4_raw" : codec)));
  if (level.has_value())
    WEIR_RETURN_IF_ERROR(FromArrow(arrow::util::Codec::Create(type, *level).status()));
  if (level.has_value() || codec == "gzip" || codec == "brotli")
    builder.compression_level(level.value_or(3));
  // Page indexes hold offsets, which a join of fragments would have to rewrite.
  builder.compression(type)
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->enable_store_decimal_as_integer();
  builder.set_size_statistics_level(parquet::SizeStatisticsLevel::ColumnChunk);
  builder.dictionary_pagesize_limit(256 << 10)->max_rows_per_page(1 << 16)->max_statistics_size(
      256);

  std::shared_ptr<parquet::SchemaDescriptor> schema;
  const arrow::Status converted =
      parquet::arrow::ToParquetSchema(setup.schema.get(), *builder.build(), &schema);
  if (!converted.ok()) {
    return absl::UnimplementedError(absl::StrCat(
        "Parquet cannot hold a column's type; cast it to VARCHAR, or write an Arrow file (",
        converted.message(), ")"));
  }
  // Packing differences is faster than a dictionary, and leaves zstd far fewer bytes to search.
  for (int i = 0; i < schema->num_columns() && !has_old_encodings; ++i) {
    const parquet::ColumnDescriptor& column = *schema->Column(i);
    if (column.physical_type() == parquet::Type::INT32 ||
        column.physical_type() == parquet::Type::INT64) {
      builder.disable_dictionary(column.path())
          ->encoding(column.path(), parquet::Encoding::DELTA_BINARY_PACKED);
    }
  }
  return builder.build();
}

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(std::unique_ptr<parquet::arrow::FileWriter> writer, const WriterSetup& setup)
      : writer_(std::move(writer)),
        schema_(setup.schema),
        most_bytes_(std::min<int64_t>(setup.memory, 128 << 20)) {}

  absl::Status Write(const arrow::RecordBatch& batch) override {
    if (batch.num_rows() == 0) return absl::OkStatus();
    // The pages of a row group wait in memory, and are seldom larger than their values.
    if (group_bytes_ >= most_bytes_) {
      WEIR_RETURN_IF_ERROR(FromArrow(writer_->NewBufferedRowGroup()));
      group_bytes_ = 0;
    }
    group_bytes_ += arrow::util::ReferencedBufferSize(batch).ValueOr(0);
    return FromArrow(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, batch.num_rows(), batch.column_data())));
  }

  absl::Status Finish() override { return FromArrow(writer_->Close()); }

 private:
  const std::unique_ptr<parquet::arrow::FileWriter> writer_;
  const SchemaRef schema_;
  const int64_t most_bytes_;
  int64_t group_bytes_ = 0;
};

absl::StatusOr<std::unique_ptr<TableWriter>> NewParquetWriter(const WriterSetup& setup) {
  WEIR_ASSIGN_OR_RETURN(auto properties, PropertiesFor(setup));
  WEIR_ASSIGN_OR_RETURN(auto writer, FromArrow(parquet::arrow::FileWriter::Open(
                                         *setup.schema, arrow::default_memory_pool(), setup.out,
                                         std::move(properties))));
  return std::make_unique<ParquetWriter>(std::move(writer), setup);
}

// Describes a column chunk again, `shift` bytes further on.
void MoveChunk(const parquet::ColumnChunkMetaData& chunk, int64_t shift,
               parquet::ColumnChunkMetaDataBuilder& moved) {
  if (const auto statistics = chunk.statistics()) {
    parquet::EncodedStatistics encoded = statistics->Encode();
    encoded.set_is_signed(moved.descr()->sort_order() == parquet::SortOrder::SIGNED);
    moved.SetStatistics(encoded);
  }
  if (const auto sizes = chunk.size_statistics()) moved.SetSizeStatistics(*sizes);
  std::map<parquet::Encoding::type, int32_t> dictionary_pages;
  std::map<parquet::Encoding::type, int32_t> data_pages;
  for (const auto& [type, encoding, count] : chunk.encoding_stats()) {
    (type == parquet::PageType::DICTIONARY_PAGE ? dictionary_pages : data_pages)[encoding] = count;
  }
  const bool has_dictionary = chunk.has_dictionary_page();
  moved.Finish(chunk.num_values(), has_dictionary ? chunk.dictionary_page_offset() + shift : 0, -1,
               chunk.data_page_offset() + shift, chunk.total_compressed_size(),
               chunk.total_uncompressed_size(), has_dictionary,
               has_dictionary && data_pages.size() > 1, dictionary_pages, data_pages);
}

// file := magic row_group* footer footer_size:u32le magic
absl::Status JoinParquet(const WriterSetup& setup, absl::Span<const InputFile> fragments,
                         WritableFile& file) try {
  WEIR_ASSIGN_OR_RETURN(const auto properties, PropertiesFor(setup));
  std::shared_ptr<parquet::SchemaDescriptor> schema;
  WEIR_RETURN_IF_ERROR(
      FromArrow(parquet::arrow::ToParquetSchema(setup.schema.get(), *properties, &schema)));
  const auto footer = parquet::FileMetaDataBuilder::Make(schema.get(), properties);
  WEIR_RETURN_IF_ERROR(file.Write({kMagic}));
  int64_t shift = 0;
  for (const InputFile& fragment : fragments) {
    WEIR_ASSIGN_OR_RETURN(const OpenInput part, OpenInput::Open(fragment));
    const auto metadata = parquet::ReadMetaData(part.input.bytes);
    for (int index = 0; index < metadata->num_row_groups(); ++index) {
      const auto group = metadata->RowGroup(index);
      parquet::RowGroupMetaDataBuilder& moved = *footer->AppendRowGroup();
      moved.set_num_rows(group->num_rows());
      for (int column = 0; column < group->num_columns(); ++column) {
        MoveChunk(*group->ColumnChunk(column), shift, *moved.NextColumnChunk());
      }
      moved.Finish(group->total_byte_size());
    }
    const int64_t length = fragment.size - metadata->size() - 4 - (2 * std::ssize(kMagic));
    WEIR_RETURN_IF_ERROR(file.WriteFrom(part.file->source(), kMagic.size(), length));
    shift += length;
  }
  parquet::WriteFileMetaData(*footer->Finish(), StreamTo([&](std::string_view bytes) {
                                                  return file.Write({bytes});
                                                }).get());
  return absl::OkStatus();
} catch (const parquet::ParquetException& error) {
  return absl::UnavailableError(
      absl::StrCat("cannot join the parts of a Parquet file: ", error.what()));
}

}  // namespace

void AddParquetWriter(Format& format) {
  format.write_options = {"compression_level", "parquet_version", "row_group_size"};
  format.new_writer = NewParquetWriter;
  format.join = JoinParquet;
}

}  // namespace weir
