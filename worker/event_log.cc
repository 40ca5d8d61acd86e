#include "worker/event_log.h"

#include <cstdio>
#include <tuple>

#include "absl/base/log_severity.h"
#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "serde/codec.h"

namespace weir {
namespace {

constexpr size_t kMostLineBytes = 4096;

class LibrarySink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    LogEvent("library", {{"level", absl::LogSeverityName(entry.log_severity())},
                         {"text", entry.text_message()}});
  }
};

}  // namespace

LogField::LogField(std::string_view name, std::string_view text) {
  const std::string value(text);
  encoded = absl::StrCat(name, "=", serde::ToJson(serde::Describe<std::string>(), &value));
}

LogField::LogField(std::string_view name, uint64_t number)
    : encoded(absl::StrCat(name, "=", number)) {}

void LogEvent(std::string_view event, std::initializer_list<LogField> fields) {
  std::string line = absl::StrCat(
      "time=", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
      " event=", event);
  for (const LogField& field : fields) absl::StrAppend(&line, " ", field.encoded);
  line += '\n';
  std::ignore = std::fwrite(line.data(), 1, line.size(), stderr);
}

void LogLibraryMessages() {
  static absl::NoDestructor<LibrarySink> sink;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(sink.get());
}

OutputLogger::~OutputLogger() { EndLine(); }

void OutputLogger::Add(std::string_view text) {
  for (const char byte : text) {
    if (byte != '\n') line_ += byte;
    if (byte == '\n' || line_.size() == kMostLineBytes) EndLine();
  }
}

void OutputLogger::EndLine() {
  if (!line_.empty()) LogEvent("executor_output", {{"session", session_}, {"text", line_}});
  line_.clear();
}

}  // namespace weir
