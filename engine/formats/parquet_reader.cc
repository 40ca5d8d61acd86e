#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/data.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/byte_size.h"
#include "arrow/util/utf8.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/conform.h"
#include "engine/formats/parquet_columns.h"
#include "engine/io/file_system.h"
#include "parquet/arrow/reader.h"
#include "parquet/arrow/schema.h"
#include "parquet/exception.h"
#include "parquet/size_statistics.h"
#include "parquet/statistics.h"

namespace weir {
namespace {

using Leaves = std::vector<std::vector<int>>;  // Parquet's columns for each of the table's.

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AddLeaves(child, leaves);
}

int64_t DecodedBytes(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t values = chunk.num_values();
  if (chunk.type() != parquet::Type::BYTE_ARRAY) {
    return values * (chunk.type() == parquet::Type::FIXED_LEN_BYTE_ARRAY
                         ? 16
                         : parquet::GetTypeByteSize(chunk.type()));
  }
  // A dictionary hides the length of the strings, of which the bounds give a hint.
  int64_t bytes = chunk.total_uncompressed_size();
  if (const auto sizes = chunk.size_statistics();
      sizes != nullptr && sizes->unencoded_byte_array_data_bytes) {
    bytes = *sizes->unencoded_byte_array_data_bytes;
  } else if (const auto bounds = chunk.encoded_statistics()) {
    bytes = std::max<int64_t>(bytes, values * (bounds->min().size() + bounds->max().size()) / 2);
  }
  return bytes + (values * 4);
}

bool MayHoldMatch(const parquet::ColumnChunkMetaData& chunk, const ScanHint& hint) {
  const std::shared_ptr<parquet::Statistics> statistics = chunk.statistics();
  if (statistics == nullptr) return true;
  if (statistics->HasNullCount() && statistics->null_count() == chunk.num_values()) return false;
  std::shared_ptr<arrow::Scalar> least;
  std::shared_ptr<arrow::Scalar> most;
  return !statistics->HasMinMax() ||
         !parquet::arrow::StatisticsAsScalars(*statistics, &least, &most).ok() ||
         MayPass(hint, least, most);
}

std::vector<Piece> CutRowGroups(const parquet::FileMetaData& metadata, const arrow::Schema& schema,
                                const Leaves& leaves, const std::vector<int>& columns,
                                const std::vector<ScanHint>& hints) {
  std::vector<Piece> pieces;
  for (int index = 0; index < metadata.num_row_groups(); ++index) {
    const auto group = metadata.RowGroup(index);
    Piece piece = {.begin = index, .end = index + 1, .bytes = group->num_rows()};
    const auto may_match = [&](const ScanHint& hint) {
      return arrow::is_nested(schema.field(hint.column)->type()->id()) ||
             MayHoldMatch(*group->ColumnChunk(leaves[hint.column][0]), hint);
    };
    try {
      if (group->num_rows() == 0 || !std::ranges::all_of(hints, may_match)) continue;
      for (const int column : columns) {
        for (const int leaf : leaves[column])
          piece.bytes += DecodedBytes(*group->ColumnChunk(leaf));
      }
    } catch (const parquet::ParquetException&) {
      piece.bytes = group->total_byte_size();  // Damaged statistics are no reason not to read it.
    }
    pieces.push_back(piece);
  }
  return pieces;
}

// Operators rely on it, and Parquet's reader does not check it.
bool HasValidText(const arrow::ArrayData& column) {
  if (column.type->id() == arrow::Type::STRING && column.length > 0 &&
      column.buffers[2] != nullptr) {
    const int32_t* offsets = column.GetValues<int32_t>(1);
    return arrow::util::ValidateUTF8(column.GetValues<uint8_t>(2, offsets[0]),
                                     offsets[column.length] - offsets[0]);
  }
  return std::ranges::all_of(column.child_data,
                             [](const auto& child) { return HasValidText(*child); });
}

class ParquetReader final : public FileReader {
 public:
  explicit ParquetReader(Input input) : input_(std::move(input)) {}

  absl::Status Open() {
    arrow::util::InitializeUTF8();
    WEIR_RETURN_IF_ERROR(Reopen(1));
    WEIR_RETURN_IF_ERROR(Checked(reader_->GetSchema(&schema_)));
    for (const auto& field : reader_->manifest().schema_fields)
      AddLeaves(field, leaves_.emplace_back());
    // What pandas and Polars call large or dictionary-encoded strings is stored like any other.
    arrow::FieldVector fields = schema_->fields();
    for (size_t column = 0; column < fields.size(); ++column) {
      const TypeRef plain = CanonicalType(fields[column]->type());
      if (arrow::is_binary_like(plain->id()) && IsFlat(column, *plain))
        fields[column] = fields[column]->WithType(plain);
    }
    schema_ = arrow::schema(std::move(fields));
    return absl::OkStatus();
  }

  absl::StatusOr<FileFacts> Describe() override {
    int64_t rows = 0;  // Some writers leave the footer's own total at zero.
    for (int index = 0; index < metadata_->num_row_groups(); ++index)
      rows += metadata_->RowGroup(index)->num_rows();
    return FileFacts{schema_, rows,
                     [metadata = metadata_, schema = schema_, leaves = leaves_](const auto& columns,
                                                                                const auto& hints) {
                       return CutRowGroups(*metadata, *schema, leaves, columns, hints);
                     }};
  }

  absl::Status Read(const Piece& piece, const std::vector<int>& columns,
                    BatchConsumer consume) override try {
    size_t leaves = 0;
    for (const int column : columns) leaves += leaves_[column].size();
    if (leaves > buffered_leaves_) WEIR_RETURN_IF_ERROR(Reopen(leaves));
    for (int group = piece.begin; group < std::min<int64_t>(piece.end, metadata_->num_row_groups());
         ++group) {
      WEIR_RETURN_IF_ERROR(ReadRowGroup(group, columns, consume));
    }
    return absl::OkStatus();
  } catch (const parquet::ParquetException& error) {
    return Checked(arrow::Status::IOError(error.what()));
  }

 private:
  absl::Status Checked(const arrow::Status& status) const {
    return Annotate(FromArrow(status), absl::StrCat("cannot read ", input_.name, " as Parquet"));
  }

  // Pages are read through a buffer for each column, so a row group of any size fits in memory.
  absl::Status Reopen(size_t leaves) {
    const int64_t all_buffers = ObjectStoreFor(input_.name) != nullptr ? 32 << 20 : 1 << 20;
    buffered_leaves_ = leaves;
    parquet::ReaderProperties properties;
    properties.enable_buffered_stream();
    properties.set_buffer_size(std::max<int64_t>(all_buffers / leaves, 32 << 10));
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties;
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_arrow_extensions_enabled(false);
    arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    WEIR_RETURN_IF_ERROR(Checked(builder.Open(input_.bytes, properties, metadata_)));
    WEIR_RETURN_IF_ERROR(Checked(builder.properties(arrow_properties)->Build(&reader_)));
    metadata_ = reader_->parquet_reader()->metadata();
    return absl::OkStatus();
  }

  absl::Status ReadRowGroup(int group, const std::vector<int>& columns, BatchConsumer consume) {
    constexpr int64_t kColumnBytes = int64_t{256} << 10;
    constexpr size_t kManyColumns = 32;
    const auto group_reader = reader_->parquet_reader()->RowGroup(group);
    arrow::FieldVector fields;
    std::vector<std::unique_ptr<FlatColumn>>
        flats;  // Null for the others, which Arrow's reader takes.
    std::vector<int> other_leaves;
    for (const int column : columns) {
      const TypeRef& type = fields.emplace_back(schema_->field(column))->type();
      const bool is_flat = IsFlat(column, *type);
      flats.push_back(is_flat ? FlatColumn::Make(group_reader->Column(leaves_[column][0]), type)
                              : nullptr);
      if (!is_flat) other_leaves.append_range(leaves_[column]);
    }
    const SchemaRef schema = arrow::schema(std::move(fields));
    std::unique_ptr<arrow::RecordBatchReader> others;
    if (!other_leaves.empty())
      WEIR_RETURN_IF_ERROR(
          Checked(reader_->GetRecordBatchReader({group}, other_leaves).Value(&others)));

    // The footer does not always tell the size of the others' rows, so batches start small.
    const int64_t full_rows =
        columns.size() > kManyColumns ? FlatColumn::kMostRows / 8 : FlatColumn::kMostRows;
    int64_t most_rows = others == nullptr ? full_rows : 16;
    for (int64_t left = group_reader->metadata()->num_rows(); left > 0;) {
      int64_t rows = std::min(left, most_rows);
      for (const auto& flat : flats)
        rows = flat == nullptr ? rows : flat->Offer(rows, kColumnBytes);
      std::shared_ptr<arrow::RecordBatch> rest;
      if (others != nullptr) {
        reader_->set_batch_size(rows);
        WEIR_RETURN_IF_ERROR(Checked(others->ReadNext(&rest)));
        if (rest == nullptr || rest->num_rows() != rows) {
          return Checked(
              arrow::Status::Invalid("row group ", group, " has fewer rows than its footer says"));
        }
        const int64_t fitting =
            kColumnBytes * rest->num_columns() * rows / (arrow::util::TotalBufferSize(*rest) + 1);
        most_rows = std::clamp<int64_t>(fitting, 1, std::min(full_rows, most_rows * 32));
      }
      arrow::ArrayDataVector arrays;
      for (int other = 0; const auto& flat : flats) {
        if (HasValidText(*arrays.emplace_back(flat == nullptr ? rest->column_data(other++)
                                                              : flat->Take(rows))))
          continue;
        return absl::OutOfRangeError(absl::StrCat(input_.name, ": column ",
                                                  schema->field(arrays.size() - 1)->name(),
                                                  " holds text that is not UTF-8"));
      }
      WEIR_RETURN_IF_ERROR(consume(*arrow::RecordBatch::Make(schema, rows, std::move(arrays))));
      left -= rows;
    }
    return absl::OkStatus();
  }

  bool IsFlat(int column, const arrow::DataType& type) const {
    return leaves_[column].size() == 1 &&
           FlatColumn::Suits(*metadata_->schema()->Column(leaves_[column][0]), type);
  }

  const Input input_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  size_t buffered_leaves_ = 0;
  SchemaRef schema_;
  Leaves leaves_;
};

}  // namespace

Format ParquetFormat() {
  Format format = {
      .name = "parquet",
      .extensions = {".parquet", ".parq", ".pq"},
      .read_options = {"truncate_nanoseconds"},
      .compresses_itself = true,
      .open = [](Input input, const FormatOptions&) -> absl::StatusOr<std::unique_ptr<FileReader>> {
        auto reader = std::make_unique<ParquetReader>(std::move(input));
        WEIR_RETURN_IF_ERROR(reader->Open());
        return reader;
      }};
  AddParquetWriter(format);
  return format;
}

}  // namespace weir
