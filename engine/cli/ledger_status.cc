#include "engine/cli/ledger_status.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "engine/http/client.h"
#include "engine/io/file.h"
#include "engine/ledger/json.h"
#include "engine/ledger/routes.h"
#include "engine/plan/flag_parser.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

using Fields = std::map<std::string, std::string>;  // A null is empty.
using Row = std::vector<std::string>;

struct Settings {
  Settings() {
    if (const char* url = std::getenv("WEIR_LEDGER_URL"); url != nullptr && *url != 0) {
      client.url = url;
    }
    if (const char* token = std::getenv("WEIR_LEDGER_TOKEN")) client.token = token;
  }

  http::ClientOptions client = {.url = absl::StrCat("http://", ledger::kDefaultAddress)};
  std::string token_file;
};

std::vector<Flag> Flags(Settings& settings) {
  return {{"url", "URL", "the ledger (default: WEIR_LEDGER_URL, or http://127.0.0.1:5005)",
           SetText(settings.client.url), false},
          {"token-file", "FILE", "holds your token (default: the token in WEIR_LEDGER_TOKEN)",
           SetText(settings.token_file), false},
          {"tls-ca", "FILE", "the certificates to trust, in PEM",
           SetText(settings.client.authorities)}};
}

// Other people wrote some of it, and it goes to a terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return text;
}

absl::StatusOr<std::vector<Fields>> GetList(const http::ClientOptions& client,
                                            const std::string& target) {
  WEIR_ASSIGN_OR_RETURN(const http::Response response, http::Get(client, target));
  ledger::JsonParser parser;
  const absl::StatusOr<ledger::Json> body = parser.Parse(response.body, 2);
  const auto fields_of = [&](const ledger::Json& object) {
    Fields fields;
    for (const ledger::Json& member : object.items) {
      if (member.key.empty() || member.is_null()) continue;
      fields[parser.Unquote(member.key).value_or("")] = Printable(
          member.is_string() ? parser.Unquote(member.text).value_or("") : std::string(member.text));
    }
    return fields;
  };
  if (response.status != 200 || !body.ok() || !body->is_array()) {
    const std::string detail = body.ok() ? fields_of(*body)["detail"] : "";
    return absl::FailedPreconditionError(absl::StrCat(
        client.url, " answered ", response.status, ": ",
        detail.empty() ? "it does not seem to be a ledger; check --url" : detail,
        response.status == 403 ? ". Give a token with --token-file or WEIR_LEDGER_TOKEN" : ""));
  }
  std::vector<Fields> list;
  for (const ledger::Json& item : body->items) list.push_back(fields_of(item));
  return list;
}

Row RowOf(Fields job) {
  const bool is_complete = job["status"] == "COMPLETE";
  double rate = 0;
  double seconds = 0;
  const bool has_rate = absl::SimpleAtod(job["rate"], &rate) && rate > 0;
  const bool has_end = absl::SimpleAtod(job["seconds_left"], &seconds) && !is_complete;
  return {job["name"],
          !job["problem"].empty() ? "stuck"
          : is_complete           ? "complete"
                                  : "running",
          job["total"].empty() ? "-" : job["total"],
          job["received"],
          job["skipped"],
          job["failed"],
          job["served"],
          job["waiting"],
          has_rate ? absl::StrFormat("%.*f/s", rate < 10 ? 2 : 0, rate) : "-",
          has_end ? absl::FormatDuration(absl::Seconds(std::ceil(seconds))) : "-"};
}

void PrintTable(const std::vector<Row>& rows) {
  constexpr size_t kTextColumns = 2;
  std::vector<int> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::cout << absl::StrFormat("%s%*s", i == 0 ? "" : "  ",
                                   i < kTextColumns ? -widths[i] : widths[i], row[i]);
    }
    std::cout << "\n";
  }
}

absl::Status PrintFailures(const http::ClientOptions& client, std::string_view job) {
  std::string target = "/failures?job_name=";
  for (const unsigned char byte : job) absl::StrAppendFormat(&target, "%%%02X", byte);
  for (std::string from;;) {
    WEIR_ASSIGN_OR_RETURN(std::vector<Fields> page, GetList(client, target + "&from=" + from));
    int64_t last = 0;
    if (page.empty() || !absl::SimpleAtoi(page.back()["last"], &last)) return absl::OkStatus();
    for (Fields& span : page) {
      std::cout << "failed " << span["first"]
                << (span["first"] == span["last"] ? "" : "-" + span["last"]) << ": "
                << span["reason"] << "\n";
    }
    from = absl::StrCat(last + 1);
  }
}

}  // namespace

std::string LedgerStatusHelp() {
  Settings unused;
  return FlagHelp(Flags(unused));
}

absl::Status ShowLedgerStatus(absl::Span<const std::string> words) {
  Settings settings;
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, Flags(settings)));
  if (arguments.args.size() > 1) return absl::InvalidArgumentError("name at most one job");
  if (!settings.token_file.empty()) {
    WEIR_ASSIGN_OR_RETURN(settings.client.token, ReadFile(settings.token_file));
  }
  absl::StripAsciiWhitespace(&settings.client.token);
  while (settings.client.url.ends_with('/')) settings.client.url.pop_back();

  WEIR_ASSIGN_OR_RETURN(std::vector<Fields> jobs, GetList(settings.client, "/jobs"));
  if (!arguments.args.empty()) {
    std::erase_if(jobs, [&](Fields& job) { return job["name"] != arguments.args[0]; });
    if (jobs.empty()) {
      return absl::NotFoundError(absl::StrCat("you have no job ", arguments.args[0],
                                              "; `weir ledger status` lists yours"));
    }
  }
  std::vector<Row> rows = {{"JOB", "STATE", "TOTAL", "RECEIVED", "SKIPPED", "FAILED", "SERVED",
                            "WAITING", "RATE", "LEFT"}};
  for (const Fields& job : jobs) rows.push_back(RowOf(job));
  PrintTable(rows);
  for (Fields& job : jobs) {
    for (const char* note : {"warning", "problem"}) {
      if (!job[note].empty()) std::cout << job["name"] << ": " << job[note] << "\n";
    }
  }
  if (arguments.args.empty() || jobs[0]["failed"] == "0") return absl::OkStatus();
  return PrintFailures(settings.client, arguments.args[0]);
}

}  // namespace weir::cli
