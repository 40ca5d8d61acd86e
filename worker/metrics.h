#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <string>

namespace weir {

// What a worker tells Prometheus. Thread-safe.
struct Metrics {
  Metrics();

  // In Prometheus' text format.
  std::string Text() const;

  prometheus::Registry registry;
  prometheus::Gauge& slots;
  prometheus::Gauge& memory_budget;
  prometheus::Gauge& scratch_free;
  prometheus::Gauge& draining;
  prometheus::Gauge& sessions;
  prometheus::Gauge& running_tasks;
  prometheus::Gauge& waiting_tasks;
  prometheus::Counter& started_sessions;
  prometheus::Counter& failed_tasks;
  prometheus::Counter& executor_deaths;
  prometheus::Counter& fetches;
  prometheus::Counter& served_bytes;
  prometheus::Histogram& task_seconds;
};

}  // namespace weir
