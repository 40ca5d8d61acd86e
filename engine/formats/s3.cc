#include <chrono>
#include <cstdlib>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/s3fs.h"
#include "arrow/util/key_value_metadata.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/io/file_system.h"

// s3://BUCKET/KEY, through Arrow. The first use starts the SDK.
namespace weir {
namespace {

constexpr std::string_view kScheme = "s3://";

std::string KeyOf(std::string_view path) { return std::string(path.substr(kScheme.size())); }

std::string Variable(const char* name, const char* other_name) {
  for (const char* value : {std::getenv(name), std::getenv(other_name)}) {
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

arrow::Result<std::shared_ptr<arrow::fs::S3FileSystem>> Connect() {
  if (!arrow::fs::IsS3Initialized()) {
    arrow::fs::S3GlobalOptions global = arrow::fs::S3GlobalOptions::Defaults();
    global.install_sigpipe_handler = true;
    ARROW_RETURN_NOT_OK(arrow::fs::InitializeS3(global));
  }
  // Not from a URI, which would ask AWS for the bucket's region.
  arrow::fs::S3Options options = arrow::fs::S3Options::Defaults();
  options.region = Variable("AWS_REGION", "AWS_DEFAULT_REGION");
  const std::string endpoint = Variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
  std::string_view host = absl::StripSuffix(endpoint, "/");
  if (absl::ConsumePrefix(&host, "http://")) options.scheme = "http";
  options.endpoint_override = absl::StripPrefix(host, "https://");
  options.tls_ca_file_path = Variable("AWS_CA_BUNDLE", "SSL_CERT_FILE");
  options.request_timeout = 60;
  options.background_writes = false;  // They would pile up outside the memory budget.
  options.allow_delayed_open = true;  // A small object is then one request.
  auto client = arrow::fs::S3FileSystem::Make(options);
  // Registered last, so that it runs before the SDK's own static objects are destroyed.
  std::atexit([] { std::ignore = arrow::fs::EnsureS3Finalized(); });
  return client;
}

absl::Status Failure(const arrow::Status& error, std::string_view path) {
  return Annotate(FromArrow(error),
                  absl::StrCat("cannot use ", path,
                               " (check AWS_REGION, AWS_ENDPOINT_URL and the credentials)"));
}

template <typename T>
absl::StatusOr<T> Checked(arrow::Result<T> result, std::string_view path) {
  if (!result.ok()) return Failure(result.status(), path);
  return *std::move(result);
}

absl::Status Checked(const arrow::Status& status, std::string_view path) {
  return status.ok() ? absl::OkStatus() : Failure(status, path);
}

absl::StatusOr<std::shared_ptr<arrow::fs::S3FileSystem>> Client(std::string_view path) {
  static const absl::NoDestructor kClient(Connect());
  return Checked(*kClient, path);
}

FileInfo ToFileInfo(const arrow::fs::FileInfo& info) {
  if (!info.IsFile()) return {.kind = FileInfo::Kind::kFolder};
  // A listing gives milliseconds, but a look at one object only seconds.
  const std::chrono::nanoseconds mtime =
      std::chrono::floor<std::chrono::seconds>(info.mtime().time_since_epoch());
  return {.kind = FileInfo::Kind::kFile, .size = info.size(), .mtime_ns = mtime.count()};
}

absl::StatusOr<arrow::fs::FileInfo> Examine(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const auto client, Client(path));
  WEIR_ASSIGN_OR_RETURN(arrow::fs::FileInfo info, Checked(client->GetFileInfo(KeyOf(path)), path));
  if (info.type() != arrow::fs::FileType::NotFound) return info;
  return absl::NotFoundError(
      absl::StrCat("cannot read ", path, ": there is no such object or folder"));
}

class Object final : public ReadableFile {
 public:
  Object(std::string path, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : path_(std::move(path)), file_(std::move(file)) {}

  absl::StatusOr<size_t> ReadUpTo(int64_t offset, absl::Span<char> out) const override {
    return Checked(file_->ReadAt(offset, std::ssize(out), out.data()), path_);
  }

  absl::StatusOr<FileInfo> Stat() const override {
    WEIR_ASSIGN_OR_RETURN(const arrow::fs::FileInfo info, Examine(path_));
    return ToFileInfo(info);
  }

 private:
  const std::string path_;
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

class Upload final : public WritableFile {
 public:
  Upload(std::string path, std::shared_ptr<arrow::io::OutputStream> stream)
      : path_(std::move(path)), stream_(std::move(stream)) {}
  // Arrow's own destructor would publish what has been written so far.
  ~Upload() override { std::ignore = stream_->Abort(); }

  absl::Status Write(absl::Span<const std::string_view> pieces) override {
    for (const std::string_view piece : pieces)
      WEIR_RETURN_IF_ERROR(Checked(stream_->Write(piece), path_));
    return absl::OkStatus();
  }

  absl::Status Close() override { return Checked(stream_->Close(), path_); }

 private:
  const std::string path_;
  const std::shared_ptr<arrow::io::OutputStream> stream_;
};

class S3 final : public ObjectStore {
 public:
  absl::StatusOr<std::string> Absolute(const std::string& path) const override {
    const std::string key = KeyOf(absl::StripSuffix(path, path == kScheme ? "" : "/"));
    if (key.empty() || key.starts_with('/') || key.contains("//") ||
        key.substr(0, key.find('/')).contains('*')) {
      return absl::InvalidArgumentError(
          absl::StrCat("cannot use ", path, ": expected s3://BUCKET/KEY"));
    }
    return absl::StrCat(kScheme, key);
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(const arrow::fs::FileInfo info, Examine(path));
    return ToFileInfo(info);
  }

  absl::StatusOr<std::vector<FolderEntry>> List(const std::string& folder) const override {
    WEIR_ASSIGN_OR_RETURN(const auto infos, Select(folder, false));
    std::vector<FolderEntry> entries;
    for (const arrow::fs::FileInfo& info : infos)
      entries.push_back({info.base_name(), ToFileInfo(info)});
    return entries;
  }

  absl::StatusOr<std::map<std::string, int64_t>> ListAll(const std::string& folder) const override {
    WEIR_ASSIGN_OR_RETURN(const auto infos, Select(folder, true));
    std::map<std::string, int64_t> objects;
    for (const arrow::fs::FileInfo& info : infos) {
      if (info.IsFile()) objects[info.path().substr(KeyOf(folder).size() + 1)] = info.size();
    }
    return objects;
  }

  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(const arrow::fs::FileInfo info, Examine(path));
    WEIR_ASSIGN_OR_RETURN(auto file, Checked((*Client(path))->OpenInputFile(info), path));
    return std::make_unique<Object>(path, std::move(file));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(path));
    WEIR_ASSIGN_OR_RETURN(auto stream, Checked(client->OpenOutputStream(KeyOf(path)), path));
    return std::make_unique<Upload>(path, std::move(stream));
  }

  absl::Status Copy(const std::string& from, const std::string& to, int64_t size) const override {
    constexpr int64_t kMostCopiedInPlace = 5'000'000'000;  // S3's limit.
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(to));
    if (size <= kMostCopiedInPlace) return Checked(client->CopyFile(KeyOf(from), KeyOf(to)), to);
    WEIR_ASSIGN_OR_RETURN(const auto source, Open(from));
    WEIR_ASSIGN_OR_RETURN(const auto copy, Create(to));
    WEIR_RETURN_IF_ERROR(copy->WriteFrom(*source, 0, size));
    return copy->Close();
  }

  absl::StatusOr<std::string> Tag(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(path));
    // Opening by name, and not from a FileInfo, makes the request whose answer has the tag.
    WEIR_ASSIGN_OR_RETURN(const auto file, Checked(client->OpenInputFile(KeyOf(path)), path));
    WEIR_ASSIGN_OR_RETURN(const auto metadata, Checked(file->ReadMetadata(), path));
    return Checked(metadata->Get("ETag"), path);
  }

  absl::Status Remove(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(path));
    return Checked(client->DeleteFile(KeyOf(path)), path);
  }

  absl::Status RemoveFolder(const std::string& folder) const override {
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(folder));
    const arrow::Status removed = client->DeleteDir(KeyOf(folder));
    return removed.ok() || absl::IsNotFound(Stat(folder).status()) ? absl::OkStatus()
                                                                   : Failure(removed, folder);
  }

 private:
  static absl::StatusOr<arrow::fs::FileInfoVector> Select(const std::string& folder,
                                                          bool recursive) {
    WEIR_ASSIGN_OR_RETURN(const auto client, Client(folder));
    arrow::fs::FileSelector selector;
    selector.base_dir = KeyOf(folder);
    selector.allow_not_found = true;
    selector.recursive = recursive;
    return Checked(client->GetFileInfo(selector), folder);
  }
};

}  // namespace

bool RegisterS3() {
  static const absl::NoDestructor<S3> kStore;
  RegisterObjectStore("s3", kStore.get());
  return true;
}

}  // namespace weir
