#include "worker/metrics.h"

#include <prometheus/text_serializer.h>

#include "engine/version/version.h"

namespace weir {
namespace {

template <typename Metric>
prometheus::Family<Metric>& Family(prometheus::detail::Builder<Metric> builder,
                                   prometheus::Registry& registry, const std::string& name,
                                   const std::string& help) {
  return builder.Name("weir_worker_" + name).Help(help).Register(registry);
}

prometheus::Gauge& Gauge(prometheus::Registry& registry, const char* name, const char* help) {
  return Family(prometheus::BuildGauge(), registry, name, help).Add({});
}

prometheus::Counter& Counter(prometheus::Registry& registry, const char* name, const char* help) {
  return Family(prometheus::BuildCounter(), registry, name, help).Add({});
}

}  // namespace

Metrics::Metrics()
    : slots(Gauge(registry, "slots", "Tasks that it can run at a time.")),
      memory_budget(Gauge(registry, "memory_budget_bytes", "The budget of all slots together.")),
      scratch_free(Gauge(registry, "scratch_free_bytes", "Room on the scratch file system.")),
      draining(Gauge(registry, "draining", "1 once it takes no more work.")),
      sessions(Gauge(registry, "sessions", "Drivers that use it now.")),
      running_tasks(Gauge(registry, "running_tasks", "Tasks that hold a slot.")),
      waiting_tasks(Gauge(registry, "waiting_tasks", "Tasks that wait for a slot.")),
      started_sessions(Counter(registry, "sessions_started_total", "Drivers that it has served.")),
      failed_tasks(Counter(registry, "task_failures_total", "Tasks that ended with an error.")),
      executor_deaths(Counter(registry, "executor_deaths_total", "Executors that crashed.")),
      fetches(Counter(registry, "fetches_total", "Requests for blocks from other workers.")),
      served_bytes(Counter(registry, "served_bytes_total", "Bytes sent to other workers.")),
      task_seconds(Family(prometheus::BuildHistogram(), registry, "task_seconds",
                          "How long the tasks that have ended held their slots.")
                       .Add({}, prometheus::Histogram::BucketBoundaries{0.01, 0.03, 0.1, 0.3, 1, 3,
                                                                        10, 30, 100, 300})) {
  Family(prometheus::BuildGauge(), registry, "build_info", "1, with the version as a label.")
      .Add({{"version", std::string(kVersion)}})
      .Set(1);
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace weir
