// The calls that workers make.

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/ledger/job.h"
#include "engine/ledger/readers.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

// Extends the last span if `span` follows it and is like it.
void AddSpan(std::vector<Span>& spans, const Span& span) {
  if (!spans.empty() && spans.back().stop == span.first && spans.back().state == span.state &&
      spans.back().attempts == span.attempts && spans.back().reason == span.reason &&
      spans.back().lease == span.lease) {
    spans.back().stop = span.stop;
  } else {
    spans.push_back(span);
  }
}

// What comes of reading the records for one batch.
struct Reading {
  absl::Status Take(JobInput& input, const Span& from, const BatchRequest& request) {
    Span leased = lease;
    leased.attempts = from.attempts + (from.state == Span::kLeased ? 0 : 1);
    for (int64_t id = from.first; id < from.stop && !IsFull(request); ++id) {
      WEIR_ASSIGN_OR_RETURN(const std::string_view line, input.Line(id));
      AddId(taken, id);
      if (line.empty()) {
        ++blanks;
      } else if (line[0] == kUnreadable) {
        AddSpan(spans, {{id, id + 1}, Span::kRefused, "", 0, 0, std::string(line.substr(1))});
      } else {
        absl::StrAppend(&json, records++ == 0 ? "[" : ",[", id, ",", line, "]");
        leased.first = id;
        leased.stop = id + 1;
        AddSpan(spans, leased);
      }
    }
    return absl::OkStatus();
  }

  bool IsFull(const BatchRequest& request) const {
    constexpr size_t kMostSpans = 100'000;
    return records >= request.records || std::ssize(json) >= request.bytes ||
           spans.size() >= kMostSpans;
  }

  Span lease;
  std::string json = "[";
  int64_t records = 0;
  int64_t blanks = 0;
  std::vector<Range> taken;
  std::vector<Span> spans;
};

// The first of each id's stays.
template <typename Item>
void SortById(std::vector<Item>& items) {
  if (!std::ranges::is_sorted(items, {}, &Item::id)) std::ranges::stable_sort(items, {}, &Item::id);
  items.erase(std::ranges::unique(items, {}, &Item::id).begin(), items.end());
}

}  // namespace

absl::StatusOr<std::vector<Span>> Job::Candidates(const BatchRequest& request) {
  Book book(*site_.database, id());
  std::vector<Span> spans;
  if (!request.lease.empty() && book.Renew(request.lease, NowMs() + charter_.lease_ms) > 0) {
    spans = book.OfLease(request.lease);
    std::erase_if(spans, [](const Span& span) { return span.state != Span::kLeased; });
  } else {
    spans = book.Waiting(request.records);
    if (spec_.omitted_are_done && !spans.empty()) {
      // A late answer vouches for the whole lease that now holds its ids, so that lease must hold
      // nothing that the late worker did not see.
      const std::string earlier = spans[0].lease;
      std::erase_if(spans, [&](const Span& span) { return span.lease != earlier; });
    } else if (progress_.next < charter_.total) {
      spans.push_back(Span::Unserved({progress_.next, charter_.total}));
    }
  }
  WEIR_RETURN_IF_ERROR(book.Commit());
  return spans;
}

// Returns whether it got anywhere, if only past blank lines.
absl::StatusOr<bool> Job::TryServe(const BatchRequest& request, Batch& batch) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<Span> candidates, Candidates(request));
  if (candidates.empty()) return false;
  WEIR_RETURN_IF_ERROR(CheckFiles());
  Reading reading;
  reading.lease.state = Span::kLeased;
  reading.lease.lease = request.lease.empty() ? absl::StrCat(absl::Hex(RandomId())) : request.lease;
  for (const Span& span : candidates) WEIR_RETURN_IF_ERROR(reading.Take(*input_, span, request));

  NoteRate();
  // Not synced: a lease that a loss of power undoes is only served again.
  WEIR_RETURN_IF_ERROR(Commit(Durability::kWritten, [&](Book& book, Progress& progress) {
    for (const Range& range : reading.taken) {
      if (range.first < progress.next) book.Cut(range);
      progress.next = std::max(progress.next, range.stop);
    }
    for (Span& span : reading.spans) {
      // With no writer, no answer ends a lease. It is kept only for a worker who may ask again.
      if (span.state == Span::kLeased && !output_ && request.lease.empty()) continue;
      if (span.state == Span::kLeased) span.deadline = NowMs() + charter_.lease_ms;
      book.Add(span);
    }
    progress.skipped += reading.blanks;
    progress.is_cleaned = false;
  }));
  if (reading.records > 0) {
    batch = {std::move(reading.json += ']'), reading.lease.lease, charter_.lease_ms};
  }
  return true;
}

absl::StatusOr<Batch> Job::Serve(const BatchRequest& request) {
  const absl::Time give_up = absl::Now() + request.wait;
  const absl::MutexLock lock(mutex_);
  while (true) {
    WEIR_RETURN_IF_ERROR(Enter());
    if (!input_) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the job ", name(), " only writes, so it has nothing to serve; send to /receive"));
    }
    Batch batch;
    WEIR_ASSIGN_OR_RETURN(const bool has_moved, TryServe(request, batch));
    WEIR_RETURN_IF_ERROR(Settle());
    if (!batch.lease.empty() || is_complete_) return batch;
    if (has_moved) continue;
    if (absl::Now() >= give_up) return batch;
    // Nothing signals that a lease has run out.
    changed_.WaitWithDeadline(&mutex_, std::min(give_up, absl::Now() + absl::Milliseconds(100)));
  }
}

absl::StatusOr<int64_t> Job::Renew(std::string_view lease) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  int64_t held = 0;
  WEIR_RETURN_IF_ERROR(Commit(Durability::kWritten, [&](Book& book, Progress&) {
    held = book.Renew(lease, NowMs() + charter_.lease_ms);
  }));
  WEIR_RETURN_IF_ERROR(Settle());
  return held;
}

absl::Status Job::Release(std::string_view lease) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  WEIR_RETURN_IF_ERROR(
      Commit(Durability::kWritten, [&](Book& book, Progress&) { book.Release(lease); }));
  changed_.SignalAll();
  return Settle();
}

absl::Status Job::Receive(Delivery delivery) {
  absl::ReleasableMutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  if (!output_) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the job ", name(), " only reads, so it takes no results; start one with a writer"));
  }
  NoteRate();
  WEIR_RETURN_IF_ERROR(input_ ? ReceiveServed(std::move(delivery))
                              : ReceiveUnserved(std::move(delivery)));
  // The results are safe whether or not the output can be finished. The report tells of that.
  Settle().IgnoreError();
  // Others go on meanwhile. A repeat syncs too, since the first delivery may still be here.
  lock.Release();
  return site_.database->Sync();
}

absl::Status Job::ReceiveServed(Delivery delivery) {
  SortById(delivery.results);
  std::vector<Range> sent;
  for (const Result& result : delivery.results) {
    if (result.id < 0 || result.id >= progress_.next) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the id ", result.id, " of the job ", name(),
          " was never served; send the ids that /serve gave. Nothing in this request was stored"));
    }
    AddId(sent, result.id);
  }
  std::vector<Span> open;
  {
    Book book(*site_.database, id());
    for (const Range& range : sent) open.append_range(book.Within(range));
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  std::vector<Result> fresh;
  std::set<std::string> answered = {delivery.lease};
  auto result = delivery.results.begin();
  for (const Span& span : open) {
    answered.insert(span.lease);
    for (; result != delivery.results.end() && result->id < span.stop; ++result) {
      if (result->id >= span.first && result->has_output()) fresh.push_back(*result);
    }
  }
  answered.erase("");
  if (!spec_.omitted_are_done || delivery.is_partial) answered.clear();
  if (open.empty() && answered.empty()) return absl::OkStatus();

  return output_->Add(fresh, [&](Book& book, Progress& progress) {
    int64_t closed = 0;
    const auto close = [&](Range range) {
      for (const Span& span : book.Cut(range)) closed += span.size();
    };
    for (const std::string& lease : answered) {
      for (const Span& span : book.OfLease(lease)) {
        if (span.state != Span::kRefused) close(span);
      }
    }
    for (const Span& span : open) close(span);
    progress.received += std::ssize(fresh);
    progress.skipped += closed - std::ssize(fresh);
    progress.is_cleaned = false;
  });
}

absl::Status Job::ReceiveUnserved(Delivery delivery) {
  if (!delivery.receipt.empty()) {
    Book book(*site_.database, id());
    const bool is_repeat = book.HasReceipt(delivery.receipt);
    WEIR_RETURN_IF_ERROR(book.Commit());
    if (is_repeat) return absl::OkStatus();
  }
  const auto nulls =
      std::erase_if(delivery.results, [](const Result& result) { return !result.has_output(); });
  return output_->Add(delivery.results, [&](Book& book, Progress& progress) {
    if (!delivery.receipt.empty()) book.AddReceipt(delivery.receipt);
    progress.received += std::ssize(delivery.results);
    progress.skipped += static_cast<int64_t>(nulls);
    progress.is_cleaned = false;
  });
}

absl::Status Job::MarkFailed(std::vector<Failure> failures, std::string_view lease) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  SortById(failures);
  std::vector<Span> marks;
  std::optional<int64_t> unknown;
  for (const Failure& failure : failures) {
    if (input_ && (failure.id < 0 || failure.id >= charter_.total)) {
      unknown = unknown.value_or(failure.id);
      continue;
    }
    AddSpan(marks, {{failure.id, failure.id + 1}, Span::kRefused, "", 0, 0, failure.reason});
  }
  std::optional<int64_t> done;
  WEIR_RETURN_IF_ERROR(Commit(Durability::kSynced, [&](Book& book, Progress& progress) {
    for (const Span& mark : marks) {
      if (input_ && mark.stop > progress.next) {
        book.Add(Span::Unserved({progress.next, mark.stop}));
        progress.next = mark.stop;
      }
      std::vector<Span> parts = book.Cut(mark);
      // Only a job that both serves and receives knows which ids are done.
      if (!input_ || !output_) parts = {mark};
      int64_t expected = mark.first;
      for (Span& part : parts) {
        if (part.first == expected) expected = part.stop;
        const bool is_anothers =
            !lease.empty() && part.state == Span::kLeased && part.lease != lease;
        book.Add(is_anothers
                     ? part
                     : Span{part, Span::kRefused, part.lease, 0, part.attempts, mark.reason});
      }
      if (expected != mark.stop && !done) done = expected;
    }
  }));
  Settle().IgnoreError();
  if (unknown) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the job ", name(), " has no id ", *unknown, ": its ids start at 0 and are less than ",
        charter_.total, "; send the ids that /serve gave. The ids that it has were marked"));
  }
  // A worker that names its lease knows that another may have been quicker.
  if (!done || !lease.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the id ", *done,
                   " is done, so it cannot be an error; mark errors before sending results. The "
                   "ids that were not done have been marked"));
}

}  // namespace weir::ledger
