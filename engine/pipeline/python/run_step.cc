#include "engine/pipeline/python/run_step.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <semaphore>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "arrow/table.h"
#include "engine/dataset/context.h"
#include "engine/driver/interrupt.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/io/file.h"
#include "engine/pipeline/python/arguments.h"
#include "engine/storage/machine.h"

namespace weir::pipeline {
namespace {

using Mode = Arguments::Mode;

// Up to here, a job in memory costs more than its parallelism saves.
constexpr int64_t kMostRowsWithNoJob = 65'536;

absl::StatusOr<Stored> WriteFiles(const python::Files& files, const Product& product) {
  for (const auto& [name, bytes] : files) {
    std::filesystem::path path = product.path;
    if (!name.empty()) path /= name;
    std::error_code ignored;  // Writing the file reports it.
    std::filesystem::create_directories(path.parent_path(), ignored);
    WEIR_RETURN_IF_ERROR(WriteFile(path, bytes));
  }
  return Stored{.product = product, .is_own = true};
}

absl::StatusOr<Fields> FindKey(const std::vector<std::string>& names, const arrow::Schema& schema) {
  Fields key;
  for (const std::string& name : names) {
    key.push_back(FindColumn(schema, name));
    if (key.back() >= 0) continue;
    return absl::InvalidArgumentError("partition_by: " +
                                      Unknown("column", name, schema.field_names()));
  }
  return key;
}

// Calls `run` with the plans of `tables` in `job.inputs`, and again if their types were guessed
// wrongly.
absl::Status WithPlans(absl::Span<const std::pair<std::string, Table>> tables, python::Job job,
                       absl::FunctionRef<absl::Status(python::Job&)> run) {
  if (tables.empty()) return run(job);
  return tables[0].second.WithPlan([&](const TableNode& plan) {
    python::Job further = job;
    further.inputs.emplace_back(tables[0].first, plan);
    return WithPlans(tables.subspan(1), std::move(further), run);
  });
}

class StepRun {
 public:
  StepRun(const Recipe& recipe, StepMemory& memory, const Call& call)
      : recipe_(recipe), memory_(memory), call_(call), context_(call.context) {}

  absl::StatusOr<Values> Run() const {
    WEIR_ASSIGN_OR_RETURN(Inputs inputs, NewArguments().TakeInputs());
    return recipe_.is_partitioned ? RunPartitioned(std::move(inputs))
                                  : RunWhole(Mode::kWhole, inputs);
  }

  absl::StatusOr<Value> Unserialize(const std::string& input, const Stored& stored) const {
    WEIR_ASSIGN_OR_RETURN(const Value taken, NewArguments().Take(input, stored));
    // The engine does better with the product itself, as it reads text by the contract's types.
    if (std::holds_alternative<Table>(taken)) return stored;
    return TableIfAny(input, taken);
  }

  absl::StatusOr<Value> Serialize(const std::string& output, const Value& table) const {
    WEIR_ASSIGN_OR_RETURN(const bool engine_writes,
                          NewArguments().EngineWrites(call_.staged.at(output)));
    if (engine_writes) return table;
    WEIR_ASSIGN_OR_RETURN(const Values stored, RunWhole(Mode::kStore, {{output, table}}));
    return stored.at(output);
  }

 private:
  Arguments NewArguments() const { return {recipe_, memory_, call_}; }

  // The table in a file that only Python can read. Any other value stays as it is.
  absl::StatusOr<Value> TableIfAny(const std::string& input, const Value& value) const {
    const auto* object = std::get_if<Object>(&value);
    if (IsTable(value) || (object != nullptr && object->product.empty())) return value;
    const auto load = [&]() -> absl::StatusOr<Value> {
      WEIR_ASSIGN_OR_RETURN(const Values tables, RunWhole(Mode::kLoad, {{input, value}}));
      return tables.contains(input) ? tables.at(input) : value;
    };
    return context_.options().in_memory ? memory_.Loaded(input, load) : load();
  }

  absl::StatusOr<Values> RunWhole(Mode mode, const Inputs& inputs) const {
    if (context_.options().in_memory || call_.step.outputs.empty()) {
      return RunHere(mode, inputs, "");
    }
    WEIR_ASSIGN_OR_RETURN(std::optional<Values> values, RunJob(mode, inputs, ""));
    return *std::move(values);
  }

  absl::StatusOr<Values> RunPartitioned(Inputs inputs) const {
    auto split = inputs.begin();
    for (; split != inputs.end(); ++split) {
      WEIR_ASSIGN_OR_RETURN(split->second, TableIfAny(split->first, split->second));
      if (IsTable(split->second)) break;
    }
    if (split == inputs.end()) {
      return absl::InvalidArgumentError("it is partitioned, but none of its inputs is a table");
    }
    const auto* rows = std::get_if<Rows>(&split->second);
    const bool by_key = !recipe_.partition_by.empty();
    if (context_.options().in_memory && !by_key && rows != nullptr &&
        (*rows)->num_rows() <= kMostRowsWithNoJob) {
      return RunHere(Mode::kChunks, inputs, split->first);
    }
    WEIR_ASSIGN_OR_RETURN(std::optional<Values> values,
                          RunJob(by_key ? Mode::kKeys : Mode::kChunks, inputs, split->first));
    if (values.has_value()) return *std::move(values);
    return RunOnNoRows(inputs, *split);
  }

  // Only the step can tell which columns it makes, unless its contracts do.
  absl::StatusOr<Values> RunOnNoRows(Inputs& inputs, Inputs::value_type& split) const {
    const python::Call call = NewArguments().Finish(Mode::kChunks, "");
    if (call.declared.size() == call_.step.outputs.size()) {
      Values values;
      for (const auto& [port, schema] : call.declared) {
        WEIR_ASSIGN_OR_RETURN(const Rows none, FromArrow(arrow::Table::MakeEmpty(schema)));
        values.emplace(port, none);
      }
      return values;
    }
    WEIR_ASSIGN_OR_RETURN(split.second, AsRows(context_, split.second));
    absl::StatusOr<Values> values = RunHere(Mode::kChunks, inputs, split.first);
    if (!values.ok()) {
      return Annotate(values.status(),
                      absl::StrCat("input ", split.first, " has no rows, so the step was called ",
                                   "with none to learn its columns; a `schema` spares it that"));
    }
    for (auto& [port, value] : *values) value = std::get<Rows>(value)->Slice(0, 0);
    return values;
  }

  absl::StatusOr<Values> RunHere(Mode mode, const Inputs& inputs, const std::string& split) const {
    Arguments arguments = NewArguments();
    int spools = 0;
    for (const auto& [name, value] : inputs) {
      const auto* table = std::get_if<Table>(&value);
      if (table != nullptr && !call_.scratch.empty() && !context_.options().in_memory) {
        const std::string path = absl::StrCat(call_.scratch, "/input-", ++spools, ".arrow");
        WEIR_RETURN_IF_ERROR(table->Write(path).status());
        arguments.AddSpool(name, path);
      } else {
        WEIR_RETURN_IF_ERROR(arguments.AddValue(name, value));
      }
    }
    // Each call at a time takes a process, so a burst of requests must queue.
    static std::counting_semaphore<> turns(2 * DefaultSlots());
    const bool queues = !call_.step.outputs.empty();
    if (queues) turns.acquire();
    const absl::Cleanup leave = [&] {
      if (queues) turns.release();
    };
    const ActionScope action;
    WEIR_ASSIGN_OR_RETURN(
        python::Results results,
        python::CallHere(std::move(arguments).Finish(mode, split), CheckInterrupt));
    return ValuesOf(std::move(results), mode);
  }

  // Streams the input `split`, or all tables if there is none.
  absl::StatusOr<std::optional<Values>> RunJob(Mode mode, const Inputs& inputs,
                                               const std::string& split) const {
    Arguments arguments = NewArguments();
    std::vector<std::pair<std::string, Table>> streams;
    for (const auto& [name, value] : inputs) {
      if (split.empty() ? IsTable(value) : name == split) {
        WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context_, value));
        streams.emplace_back(name, table);
        arguments.AddStream(name);
      } else {
        WEIR_RETURN_IF_ERROR(Annotate(arguments.AddValue(name, value), "input " + name));
      }
    }
    const python::Call call = std::move(arguments).Finish(mode, split, true);
    std::optional<python::Results> results;
    WEIR_RETURN_IF_ERROR(
        WithPlans(streams, {.label = "Python " + call_.step.name, .is_partitioned = !split.empty()},
                  [&](python::Job& job) {
                    if (mode == Mode::kKeys) {
                      WEIR_ASSIGN_OR_RETURN(
                          job.key, FindKey(recipe_.partition_by, *job.inputs[0].second.schema));
                    }
                    WEIR_ASSIGN_OR_RETURN(results, python::CallInJob(context_, call, job));
                    return absl::OkStatus();
                  }));
    if (!results.has_value()) return std::nullopt;
    return ValuesOf(*std::move(results), mode);
  }

  absl::StatusOr<Values> ValuesOf(python::Results results, Mode mode) const {
    Values values;
    for (auto& [port, result] : results) {
      if (const auto* rows = std::get_if<Rows>(&result)) {
        values.emplace(port, *rows);
      } else if (const auto* node = std::get_if<TableNode>(&result)) {
        values.emplace(port, Table(context_, *node));
      } else if (auto* encoded = std::get_if<python::Encoded>(&result)) {
        auto bytes = std::make_shared<const std::string>(std::move(encoded->bytes));
        values.emplace(port, Object{.encoding = encoded->encoding, .bytes = std::move(bytes)});
      } else {
        WEIR_ASSIGN_OR_RETURN(const Stored stored,
                              WriteFiles(std::get<python::Files>(result), call_.staged.at(port)));
        values.emplace(port, stored);
      }
    }
    for (const OutputPort& port : call_.step.outputs) {
      if (Arguments::OnlyConverts(mode) || values.contains(port.name)) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "it gave no columns for ", port.name == kOnlyPort ? "its output" : "output " + port.name,
          "; give a table, if only an empty one, or declare a `schema`"));
    }
    return values;
  }

  const Recipe& recipe_;
  StepMemory& memory_;
  const Call& call_;
  Context& context_;
};

}  // namespace

absl::StatusOr<Values> RunPythonStep(const Recipe& recipe, StepMemory& memory, const Call& call) {
  return StepRun(recipe, memory, call).Run();
}

absl::StatusOr<Value> UnserializeTable(const Recipe& recipe, StepMemory& memory, const Call& call,
                                       const std::string& input, const Stored& stored) {
  return StepRun(recipe, memory, call).Unserialize(input, stored);
}

absl::StatusOr<Value> SerializeTable(const Recipe& recipe, StepMemory& memory, const Call& call,
                                     const std::string& output, const Value& table) {
  return StepRun(recipe, memory, call).Serialize(output, table);
}

}  // namespace weir::pipeline
