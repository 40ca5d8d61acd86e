#pragma once

// What the creator of a job asks for. docs/ledger.md explains each setting.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir::ledger {

// As it came over the wire, and as it is stored.
struct JobRequest {
  std::string reader;  // Planchet's name or the registry's, or "auto". Empty for none.
  std::string writer;
  std::string mode = "read-write";
  std::string metadata;  // A JSON object.
};

struct FileSpec {
  bool operator==(const FileSpec&) const = default;
  bool is_csv() const { return format == "csv" || format == "tsv"; }

  std::string path;
  std::string format;  // The registry's name.
  std::map<std::string, std::string> options;
};

struct InputSpec : FileSpec {
  bool operator==(const InputSpec&) const = default;

  bool serves_objects = false;  // Otherwise a row of CSV is an array.
};

struct OutputSpec : FileSpec {
  bool operator==(const OutputSpec&) const = default;
  bool can_append() const { return is_csv() || format == "jsonl"; }
  // Results wait in a journal, and the output is written when the job ends.
  bool is_deferred() const { return is_ordered || !can_append(); }

  bool is_ordered = false;
  bool is_table = false;          // Each result must be a row that Weir's reader of JSON takes.
  bool has_untyped_text = false;  // The input is CSV, whose numbers are served as text.
  std::string id_key;
  std::vector<std::string> columns;
};

struct JobSpec {
  // Errors are InvalidArgument.
  static absl::StatusOr<JobSpec> Parse(const JobRequest& request);

  std::optional<InputSpec> input;
  std::optional<OutputSpec> output;
  bool overwrites = false;
  bool omitted_are_done = false;
  std::optional<int64_t> lease_ms;
  std::optional<int64_t> attempts;
};

// "2.5" seconds, as milliseconds.
absl::StatusOr<int64_t> ParseLease(std::string_view seconds);

absl::StatusOr<int64_t> ParseAttempts(std::string_view text);

absl::Status CheckJobName(std::string_view name);

}  // namespace weir::ledger
