#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/byte_size.h"
#include "arrow/util/compression.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/options.h"
#include "engine/formats/parquet_pages.h"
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

struct Layout {
  std::unique_ptr<parquet::FileMetaDataBuilder> NewFooter() const {
    return parquet::FileMetaDataBuilder::Make(schema.get(), properties);
  }

  std::shared_ptr<parquet::SchemaDescriptor> schema;
  std::shared_ptr<parquet::WriterProperties> properties;
};

absl::StatusOr<Layout> LayoutFor(const WriterSetup& setup) {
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
    const bool is_integer = column.physical_type() == parquet::Type::INT32 ||
                            column.physical_type() == parquet::Type::INT64;
    // Properties go by the dotted path, which a column named "a.b" could share with a field.
    if (is_integer && schema->GetColumnRoot(i)->is_primitive() && !column.name().contains('.')) {
      builder.disable_dictionary(column.path())
          ->encoding(column.path(), parquet::Encoding::DELTA_BINARY_PACKED);
    }
  }
  return Layout{std::move(schema), builder.build()};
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

// The columns that no ChunkEncoder takes go through the library's writer, as a file in memory for
// each row group, from which their chunks are copied.
class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const WriterSetup& setup, Layout layout)
      : setup_(setup), layout_(std::move(layout)), footer_(layout_.NewFooter()) {}

  absl::Status Write(const arrow::RecordBatch& batch) override try {
    // The pages of a row group wait in memory, and are seldom larger than their values.
    const int64_t most_bytes = std::min<int64_t>(setup_.memory, 128 << 20);
    const int64_t most_rows = layout_.properties->max_row_group_length();
    for (int64_t done = 0; done < batch.num_rows();) {
      if (group_rows_ == 0) WEIR_RETURN_IF_ERROR(StartGroup());
      const auto part = batch.Slice(done, most_rows - group_rows_);
      arrow::ArrayDataVector rest;
      for (int column = 0; column < part->num_columns(); ++column) {
        if (encoders_[column] != nullptr) {
          encoders_[column]->Add(*part->column_data(column));
        } else {
          rest.push_back(part->column_data(column));
        }
      }
      if (!rest.empty()) {
        WEIR_RETURN_IF_ERROR(FromArrow(others_->WriteRecordBatch(
            *arrow::RecordBatch::Make(others_->schema(), part->num_rows(), std::move(rest)))));
      }
      done += part->num_rows();
      group_rows_ += part->num_rows();
      group_bytes_ += arrow::util::ReferencedBufferSize(*part).ValueOr(0);
      if (group_rows_ == most_rows || group_bytes_ >= most_bytes) WEIR_RETURN_IF_ERROR(EndGroup());
    }
    return absl::OkStatus();
  } catch (const parquet::ParquetException& error) {
    return absl::UnavailableError(error.what());
  }

  absl::Status Finish() override try {
    WEIR_RETURN_IF_ERROR(group_rows_ > 0 ? EndGroup() : Begin());
    parquet::WriteFileMetaData(*footer_->Finish(), setup_.out.get());
    return absl::OkStatus();
  } catch (const parquet::ParquetException& error) {
    return absl::UnavailableError(error.what());
  }

 private:
  absl::Status Begin() {
    return std::exchange(has_begun_, true) ? absl::OkStatus()
                                           : FromArrow(setup_.out->Write(kMagic));
  }

  int ColumnOf(int leaf) const {
    return layout_.schema->group_node()->FieldIndex(*layout_.schema->GetColumnRoot(leaf));
  }

  absl::Status StartGroup() {
    arrow::FieldVector rest;
    for (int leaf = 0; leaf < layout_.schema->num_columns(); ++leaf) {
      if (ColumnOf(leaf) < std::ssize(encoders_)) continue;
      const auto& field = setup_.schema->field(ColumnOf(leaf));
      encoders_.push_back(
          ChunkEncoder::Make(*field->type(), *layout_.schema->Column(leaf), *layout_.properties));
      if (encoders_.back() == nullptr) rest.push_back(field);
    }
    if (rest.empty()) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(others_file_, FromArrow(arrow::io::BufferOutputStream::Create()));
    WEIR_ASSIGN_OR_RETURN(others_, FromArrow(parquet::arrow::FileWriter::Open(
                                       arrow::Schema(std::move(rest)), arrow::default_memory_pool(),
                                       others_file_, layout_.properties)));
    return absl::OkStatus();
  }

  absl::Status EndGroup() {
    WEIR_RETURN_IF_ERROR(Begin());
    std::shared_ptr<arrow::Buffer> bytes;
    std::shared_ptr<parquet::FileMetaData> metadata;
    if (others_ != nullptr) {
      WEIR_RETURN_IF_ERROR(FromArrow(std::exchange(others_, nullptr)->Close()));
      WEIR_ASSIGN_OR_RETURN(bytes, FromArrow(std::exchange(others_file_, nullptr)->Finish()));
      metadata = parquet::ReadMetaData(std::make_shared<arrow::io::BufferReader>(bytes));
    }
    parquet::RowGroupMetaDataBuilder& group = *footer_->AppendRowGroup();
    group.set_num_rows(std::exchange(group_rows_, 0));
    for (int leaf = 0, other = 0; leaf < layout_.schema->num_columns(); ++leaf) {
      if (const auto& encoder = encoders_[ColumnOf(leaf)]) {
        encoder->WriteTo(setup_.out, *group.NextColumnChunk());
        continue;
      }
      const auto chunk = metadata->RowGroup(0)->ColumnChunk(other++);
      const int64_t start = chunk->has_dictionary_page() ? chunk->dictionary_page_offset()
                                                         : chunk->data_page_offset();
      WEIR_ASSIGN_OR_RETURN(const int64_t position, FromArrow(setup_.out->Tell()));
      MoveChunk(*chunk, position - start, *group.NextColumnChunk());
      WEIR_RETURN_IF_ERROR(
          FromArrow(setup_.out->Write(bytes->data() + start, chunk->total_compressed_size())));
    }
    group.Finish(std::exchange(group_bytes_, 0));
    encoders_.clear();
    return absl::OkStatus();
  }

  const WriterSetup setup_;
  const Layout layout_;
  const std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  bool has_begun_ = false;

  // Of the row group.
  std::vector<std::unique_ptr<ChunkEncoder>> encoders_;
  std::shared_ptr<arrow::io::BufferOutputStream> others_file_;
  std::unique_ptr<parquet::arrow::FileWriter> others_;
  int64_t group_rows_ = 0;
  int64_t group_bytes_ = 0;
};

absl::StatusOr<std::unique_ptr<TableWriter>> NewParquetWriter(const WriterSetup& setup) {
  WEIR_ASSIGN_OR_RETURN(Layout layout, LayoutFor(setup));
  return std::make_unique<ParquetWriter>(setup, std::move(layout));
}

// file := magic row_group* footer footer_size:u32le magic
absl::Status JoinParquet(const WriterSetup& setup, absl::Span<const InputFile> fragments,
                         WritableFile& file) try {
  WEIR_ASSIGN_OR_RETURN(const Layout layout, LayoutFor(setup));
  const auto footer = layout.NewFooter();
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
