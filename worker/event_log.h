#pragma once

// The worker's log on standard error, in logfmt, with one line for each event:
//   time=2027-01-04T16:55:10.123Z event=session_started session=1 program="my job"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace weir {

struct LogField {
  // Text is quoted and escaped as in JSON.
  LogField(std::string_view name, std::string_view text);
  LogField(std::string_view name, uint64_t number);

  std::string encoded;
};

// Thread-safe.
void LogEvent(std::string_view event, std::initializer_list<LogField> fields = {});

// Makes events of what gRPC and Abseil log. Call it once, before any thread starts.
void LogLibraryMessages();

// Makes an event of each line that a session's executors write. Not thread-safe.
class OutputLogger {
 public:
  explicit OutputLogger(uint64_t session) : session_(session) {}
  ~OutputLogger();

  void Add(std::string_view text);

 private:
  void EndLine();

  const uint64_t session_;
  std::string line_;
};

}  // namespace weir
