#include "engine/formats/table_output.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/executor/parameters.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/formats/partition_folders.h"
#include "engine/formats/streams.h"
#include "engine/io/output.h"

namespace weir {
namespace {

constexpr std::string_view kInterimFormat = "arrow";

struct PartsRecipe {
  std::string staging_path;
  std::string format;
  FormatOptions options;
  std::string schema;
  std::vector<int> partition_columns;
  bool is_fragment = false;
};

struct WrittenParts {
  int64_t rows = 0;
  std::vector<StagedPart> parts;
};

std::vector<int> OtherColumns(const arrow::Schema& schema, const std::vector<int>& left_out) {
  std::vector<int> columns;
  for (int column = 0; column < schema.num_fields(); ++column) {
    if (!std::ranges::contains(left_out, column)) columns.push_back(column);
  }
  return columns;
}

SchemaRef Select(const arrow::Schema& schema, const std::vector<int>& columns) {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(schema.field(column));
  return arrow::schema(std::move(fields));
}

absl::StatusOr<std::vector<int>> FindPartitionColumns(const std::vector<std::string>& names,
                                                      const arrow::Schema& schema) {
  std::vector<int> columns;
  for (const std::string& name : names) {
    const int column = FindColumn(schema, name);
    if (column < 0 || std::ranges::contains(columns, column)) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot partition by ", name, column < 0 ? "" : " twice",
                       "; the columns are ", absl::StrJoin(schema.field_names(), ", ")));
    }
    const arrow::DataType& type = *schema.field(column)->type();
    if (arrow::is_nested(type.id()) || arrow::is_floating(type.id()) ||
        type.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
      return absl::InvalidArgumentError(absl::StrCat("cannot partition by ", name, ", which is ",
                                                     TypeName(type), "; cast it to VARCHAR"));
    }
    columns.push_back(column);
  }
  return columns;
}

std::string ResolvedPath(const std::string& path) {
  std::error_code ignored;
  if (ObjectStoreFor(path) != nullptr) return path;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

struct Reservations {
  static Reservations& Get() {
    static absl::NoDestructor<Reservations> all;
    return *all;
  }

  bool Hold(const std::string& path) {
    const std::scoped_lock lock(mu);
    std::erase_if(paths, [](const auto& entry) { return entry.second.expired(); });
    return !paths.empty() && paths.contains(ResolvedPath(path));
  }

  std::mutex mu;
  std::map<std::string, std::weak_ptr<const std::string>> paths;
};

class StagedTable final : public TableOutput {
 public:
  absl::Status Begin(const WriteRequest& request, const SchemaRef& schema,
                     std::vector<std::string> inputs) {
    is_one_file_ = !request.path.ends_with('/') && request.partition_by.empty();
    if (request.mode == WriteMode::kReplacePartitions && request.partition_by.empty()) {
      return absl::InvalidArgumentError("to replace partitions, name the columns to partition by");
    }
    if (request.mode == WriteMode::kAppend && is_one_file_) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot append to the one file ", request.path,
                       "; end the path with a slash to write a folder of parts"));
    }
    if (Reservations::Get().Hold(request.path)) {
      return RefuseOutput(
          request.path,
          "it lists the rejects of another read in this query; give each its own file");
    }
    schema_ = WithUniqueNames(*schema);
    WEIR_ASSIGN_OR_RETURN(partition_columns_, FindPartitionColumns(request.partition_by, *schema_));
    WEIR_RETURN_IF_ERROR(ChooseFormat(request));
    // A trial finds a wrong option or type before the job runs.
    const auto nowhere = StreamTo([](std::string_view) { return absl::OkStatus(); });
    WEIR_RETURN_IF_ERROR(
        NewTableWriter(*format_, {Select(*schema_, OtherColumns(*schema_, partition_columns_)),
                                  options_, nowhere})
            .status());
    WEIR_ASSIGN_OR_RETURN(
        staging_, StageOutput({request.path, std::move(inputs), is_one_file_, request.mode}));
    return absl::OkStatus();
  }

  const std::vector<int>& partition_columns() const override { return partition_columns_; }

  std::string parameters() const override {
    const bool is_interim = is_one_file_ && !format_->join;
    return serde::EncodeValue(
        PartsRecipe{staging_->path(), is_interim ? std::string(kInterimFormat) : format_->name,
                    is_interim ? FormatOptions() : options_, EncodeSchema(*schema_),
                    partition_columns_, is_one_file_});
  }

  absl::StatusOr<int64_t> Commit(const std::vector<std::string>& results) override {
    WrittenParts all;
    for (const std::string& result : results) {
      WrittenParts written;
      WEIR_RETURN_IF_ERROR(serde::DecodeValue(result, written));
      all.rows += written.rows;
      all.parts.append_range(written.parts);
    }
    if (is_one_file_) {
      WEIR_RETURN_IF_ERROR(
          staging_->CommitFile([&](WritableFile& file) { return Join(all.parts, file); }));
      return all.rows;
    }
    if (all.parts.empty()) {
      // No task is attempt 0. With no folder to hold them, the partition columns are in the file.
      all.parts.push_back({.is_placeholder = true});
      WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(staging_->path()));
      WEIR_ASSIGN_OR_RETURN(const auto file,
                            file_system->Create(PartPath(staging_->path(), all.parts[0])));
      WEIR_RETURN_IF_ERROR(Join({}, *file));
      WEIR_RETURN_IF_ERROR(file->Close());
    }
    WEIR_RETURN_IF_ERROR(staging_->CommitParts(all.parts, extension_));
    return all.rows;
  }

 private:
  absl::Status ChooseFormat(const WriteRequest& request) {
    const std::string_view path = absl::StripSuffix(request.path, "/");
    absl::StatusOr<const Format*> format =
        request.format.empty() ? FormatOfPath(path) : FindFormat(request.format);
    if (!format.ok() && request.format.empty() && !is_one_file_) format = FindFormat("parquet");
    WEIR_ASSIGN_OR_RETURN(format_, format);
    // DuckDB's FORMAT json is JSON Lines, so the extension decides between the two.
    if (const Format* named = FormatOfPath(path).value_or(format_);
        format_->name == "json" && named->name == "jsonl")
      format_ = named;
    WEIR_ASSIGN_OR_RETURN(options_, CheckWriteOptions(*format_, request.options));
    extension_ = format_->extensions.empty() ? "" : format_->extensions[0];
    if (format_->compresses_itself) {
      if (CompressionOfPath(path) == kNoCompression) return absl::OkStatus();
      return absl::InvalidArgumentError(absl::StrCat("cannot write ", path, ": ", format_->name,
                                                     " compresses its own data; end the name with ",
                                                     extension_,
                                                     ", and use the option compression"));
    }
    WEIR_ASSIGN_OR_RETURN(const std::string compression, CompressionOf(path, options_));
    options_["compression"] = compression;
    if (compression != kNoCompression) extension_ += compression == "gzip" ? ".gz" : ".zst";
    return absl::OkStatus();
  }

  absl::Status Join(const std::vector<StagedPart>& parts, WritableFile& file) const {
    std::vector<InputFile> fragments;
    for (const StagedPart& part : parts) {
      const std::string path = PartPath(staging_->path(), part);
      WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(path));
      WEIR_ASSIGN_OR_RETURN(const FileInfo info, file_system->Stat(path));
      fragments.push_back({path, info.size, info.mtime_ns});
    }
    const WriterSetup setup = {
        schema_, options_, StreamTo([&](std::string_view bytes) { return file.Write({bytes}); })};
    if (format_->join && !fragments.empty()) return format_->join(setup, fragments, file);

    WEIR_ASSIGN_OR_RETURN(const auto writer, NewTableWriter(*format_, setup));
    WEIR_ASSIGN_OR_RETURN(const Format* interim, FindFormat(kInterimFormat));
    for (const InputFile& fragment : fragments) {
      WEIR_ASSIGN_OR_RETURN(const OpenInput input, OpenInput::Open(fragment));
      WEIR_ASSIGN_OR_RETURN(const auto reader, interim->open(input.input, {}));
      WEIR_RETURN_IF_ERROR(
          reader->Read({}, OtherColumns(*schema_, {}),
                       [&](const arrow::RecordBatch& batch) { return writer->Write(batch); }));
    }
    return writer->Finish();
  }

  bool is_one_file_ = false;
  SchemaRef schema_;
  std::vector<int> partition_columns_;
  const Format* format_ = nullptr;
  FormatOptions options_;
  std::string extension_;
  std::unique_ptr<Staging> staging_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableOutput>> TableOutput::Stage(const WriteRequest& request,
                                                                const SchemaRef& schema,
                                                                std::vector<std::string> inputs) {
  auto output = std::make_unique<StagedTable>();
  WEIR_RETURN_IF_ERROR(output->Begin(request, schema, std::move(inputs)));
  return output;
}

std::shared_ptr<const std::string> ReserveForRejects(const std::string& path) {
  auto reserved = std::make_shared<const std::string>(ResolvedPath(path));
  const std::scoped_lock lock(Reservations::Get().mu);
  Reservations::Get().paths[*reserved] = reserved;
  return reserved;
}

class PartsWriter::State {
 public:
  State(std::string_view parameters, AttemptId attempt, int64_t memory)
      : recipe_(DecodeOrThrow<PartsRecipe>(parameters)),
        schema_(DecodeSchema(recipe_.schema)),
        stored_columns_(OtherColumns(*schema_, recipe_.partition_columns)),
        attempt_(attempt),
        memory_(memory) {}

  const SchemaRef& schema() const { return schema_; }
  int64_t bytes_written() const { return bytes_written_; }

  absl::Status Write(const arrow::RecordBatch& batch) {
    WEIR_ASSIGN_OR_RETURN(const auto stored, FromArrow(batch.SelectColumns(stored_columns_)));
    for (int64_t begin = 0; begin < batch.num_rows();) {
      const std::string folder = FolderOf(batch, begin);
      int64_t end = FolderOf(batch, batch.num_rows() - 1) == folder ? batch.num_rows() : begin + 1;
      while (end < batch.num_rows() && FolderOf(batch, end) == folder) ++end;
      if (writer_ == nullptr || written_.parts.back().folder != folder)
        WEIR_RETURN_IF_ERROR(StartPart(folder));
      WEIR_RETURN_IF_ERROR(writer_->Write(*stored->Slice(begin, end - begin)));
      written_.rows += end - std::exchange(begin, end);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Finish() {
    WEIR_RETURN_IF_ERROR(EndPart());
    return serde::EncodeValue(written_);
  }

 private:
  std::string FolderOf(const arrow::RecordBatch& batch, int64_t row) const {
    std::string folder;
    for (const int column : recipe_.partition_columns) {
      AppendPartitionFolder(schema_->field(column)->name(), *batch.column_data(column), row,
                            folder);
    }
    return folder;
  }

  absl::Status StartPart(const std::string& folder) {
    constexpr size_t kMostNameBytes = 255;
    for (const std::string_view name : absl::StrSplit(folder, '/')) {
      if (name.size() <= kMostNameBytes) continue;
      return absl::OutOfRangeError(
          absl::StrCat("the folder name ", name.substr(0, name.find('=')), "=... would have ",
                       name.size(), " bytes, and the limit is 255; partition by shorter values"));
    }
    WEIR_RETURN_IF_ERROR(EndPart());
    const auto number = static_cast<uint32_t>(written_.parts.size());
    written_.parts.push_back({.attempt = attempt_, .number = number, .folder = folder});
    WEIR_ASSIGN_OR_RETURN(file_, PartWriter::Create(recipe_.staging_path, attempt_, number));
    WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(recipe_.format));
    const auto out = StreamTo([this](std::string_view bytes) {
      bytes_written_ += std::ssize(bytes);
      return file_->Append(bytes);
    });
    WEIR_ASSIGN_OR_RETURN(
        writer_, NewTableWriter(*format, {Select(*schema_, stored_columns_), recipe_.options, out,
                                          recipe_.is_fragment, memory_}));
    return absl::OkStatus();
  }

  absl::Status EndPart() {
    if (writer_ == nullptr) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(std::exchange(writer_, nullptr)->Finish());
    return file_->Close();
  }

  const PartsRecipe recipe_;
  const SchemaRef schema_;
  const std::vector<int> stored_columns_;
  const AttemptId attempt_;
  const int64_t memory_;
  WrittenParts written_;
  int64_t bytes_written_ = 0;
  std::optional<PartWriter> file_;  // Outlives the writer, which may write as it is destroyed.
  std::unique_ptr<TableWriter> writer_;
};

PartsWriter::PartsWriter(std::string_view parameters, AttemptId attempt, int64_t memory)
    : state_(std::make_unique<State>(parameters, attempt, memory)) {}
PartsWriter::~PartsWriter() = default;

const SchemaRef& PartsWriter::schema() const { return state_->schema(); }
int64_t PartsWriter::bytes_written() const { return state_->bytes_written(); }
absl::Status PartsWriter::Write(const arrow::RecordBatch& batch) { return state_->Write(batch); }
absl::StatusOr<std::string> PartsWriter::Finish() { return state_->Finish(); }

}  // namespace weir
