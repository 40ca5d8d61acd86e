#include "engine/cli/printing.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "arrow/io/interfaces.h"
#include "arrow/result.h"

namespace weir::cli {
namespace {

class StandardOutput final : public arrow::io::OutputStream {
 public:
  bool reader_left() const { return reader_left_; }

  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    if (fwrite(data, 1, size, stdout) != static_cast<size_t>(size)) return Failure();
    return Flush();
  }
  arrow::Status Flush() override { return fflush(stdout) == 0 ? arrow::Status::OK() : Failure(); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  // Another result may follow.
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  arrow::Status Failure() {
    reader_left_ = errno == EPIPE;
    return arrow::Status::IOError("cannot write to standard output: ", std::strerror(errno));
  }

  int64_t position_ = 0;
  bool reader_left_ = false;
};

std::unique_ptr<sql::ResultPrinter> NewPrinter(std::string format, int max_rows,
                                               std::shared_ptr<StandardOutput> out) {
  if (format.empty()) format = isatty(STDOUT_FILENO) != 0 ? "table" : "csv";
  if (format != "table") return sql::NewFormatPrinter(format, std::move(out));
  winsize window = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  return sql::NewAlignedPrinter({max_rows, window.ws_col}, std::move(out));
}

}  // namespace

absl::Status PrintResults(std::string format, int max_rows,
                          absl::FunctionRef<absl::Status(sql::ResultPrinter&)> print) {
  // Under `| head` the job still has scratch files to remove.
  std::signal(SIGPIPE, SIG_IGN);
  const auto out = std::make_shared<StandardOutput>();
  const absl::Status status = print(*NewPrinter(std::move(format), max_rows, out));
  return out->reader_left() ? absl::OkStatus() : status;
}

}  // namespace weir::cli
