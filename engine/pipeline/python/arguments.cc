#include "engine/pipeline/python/arguments.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "arrow/table.h"
#include "engine/dataset/context.h"
#include "engine/io/file_system.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

// The driver's, since a worker's is of no interest. In a container it may have no name.
const std::string& UserName() {
  static const std::string name = [] {
    passwd entry;
    passwd* found = nullptr;
    std::array<char, 4096> buffer;
    getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
    return found == nullptr ? std::to_string(getuid()) : std::string(found->pw_name);
  }();
  return name;
}

SchemaRef ColumnsOf(const Contract& contract) {
  arrow::FieldVector fields;
  for (const auto& [name, type] : contract.columns) fields.push_back(arrow::field(name, type));
  return arrow::schema(std::move(fields));
}

}  // namespace

absl::StatusOr<Inputs> Arguments::TakeInputs() const {
  const PythonCode& code = *recipe_.code;
  std::vector<std::string> names;
  for (const auto& parameter : code.parameters) names.push_back(parameter.name);
  if (code.is_module || code.takes_upstream || code.takes_keywords) {
    for (const InputPort& port : call_.step.inputs) {
      if (!std::ranges::contains(names, port.name)) names.push_back(port.name);
    }
  }
  Inputs inputs;
  for (const std::string& name : names) {
    const auto given = call_.inputs.find(name);
    if (given == call_.inputs.end()) continue;
    const auto* stored = std::get_if<Stored>(&given->second);
    absl::StatusOr<Value> value = stored == nullptr ? given->second : Take(name, *stored);
    if (!value.ok()) return Annotate(value.status(), "input " + name);
    inputs.emplace_back(name, *std::move(value));
  }
  return inputs;
}

absl::StatusOr<Value> Arguments::Take(const std::string& name, const Stored& stored) const {
  WEIR_ASSIGN_OR_RETURN(const bool is_table,
                        Route(stored.product, Param::Map({"input", "engine_wrote"},
                                                         {name, stored.schema != nullptr})));
  if (!call_.context.options().in_memory) {
    if (!is_table) return stored;
    return AsTable(call_.context, stored);
  }
  // A served pipeline loads its products once.
  const std::string key = absl::StrCat(name, " ", stored.product.path);
  return memory_.Loaded(key, [&]() -> absl::StatusOr<Value> {
    if (is_table) return AsRows(call_.context, stored);
    if (IsFolder(stored.product.path)) return stored;
    return AsObject(stored);
  });
}

absl::StatusOr<bool> Arguments::EngineWrites(const Product& product) const {
  return Route(product, Param::Map());
}

absl::StatusOr<bool> Arguments::Route(const Product& product, Param question) const {
  question.Set("step", call_.step.name);
  question.Set("product", product.path);
  question.Set("has_format", recipe_.HasFormat(product));
  return memory_.Answer(question.Json(), [&]() -> absl::StatusOr<bool> {
    WEIR_ASSIGN_OR_RETURN(
        const python::Results results,
        python::CallHere(recipe_.code->NewCall("route", question), CheckInterrupt));
    return results.contains("engine");
  });
}

void Arguments::AddStream(const std::string& name) {
  inputs_.Set(name, Param::Map({"form"}, {"stream"}));
}

void Arguments::AddSpool(const std::string& name, const std::string& path) {
  inputs_.Set(name, Param::Map({"form", "path"}, {"spool", path}));
}

absl::Status Arguments::AddValue(const std::string& name, const Value& value) {
  const std::string attachment = "input " + name;
  const auto* stored = std::get_if<Stored>(&value);
  Param input;
  if (IsTable(value)) {
    WEIR_ASSIGN_OR_RETURN(const Rows rows, AsRows(call_.context, value));
    attachments_[attachment] = rows;
    input = Param::Map({"form", "token"}, {"table", memory_.TokenOf(name, rows)});
  } else if (stored != nullptr && ObjectStoreFor(stored->product.path) == nullptr &&
             (call_.context.options().workers.empty() || IsFolder(stored->product.path))) {
    // A folder cannot travel, but workers see those of tables too.
    const bool lasts = call_.context.options().in_memory;
    input = Param::Map({"form", "token", "product", "is_own"},
                       {"path", memory_.TokenOf(name, lasts ? recipe_.code : nullptr),
                        stored->product.path, stored->is_own});
  } else {
    WEIR_ASSIGN_OR_RETURN(const Object object, AsObject(value));
    attachments_[attachment] = object.bytes;
    input =
        Param::Map({"form", "token", "encoding", "product", "is_own"},
                   {object.product.empty() ? "object" : "file", memory_.TokenOf(name, object.bytes),
                    object.encoding, object.product, object.is_own});
  }
  inputs_.Set(name, std::move(input));
  return absl::OkStatus();
}

Param Arguments::Outputs(Mode mode) const {
  Param outputs = Param::Map();
  if (mode == Mode::kLoad) {
    for (const std::string& name : inputs_.keys()) {
      outputs.Set(name, Param::Map({"is_table"}, {true}));
    }
    return outputs;
  }
  for (const OutputPort& port : call_.step.outputs) {
    if (mode == Mode::kStore && inputs_.Find(port.name) == nullptr) continue;
    // Such a table goes to the engine first, whoever stores it.
    const bool is_table =
        mode != Mode::kStore &&
        (mode != Mode::kWhole || port.contract.has_value() || !port.checks.empty());
    Param output = Param::Map({"is_table"}, {is_table});
    if (port.product.has_value() && !is_table) {
      output.Set("product", port.product->path);
      output.Set("has_format", recipe_.HasFormat(*port.product));
      output.Set("is_staged", call_.staged.contains(port.name));
    }
    outputs.Set(port.name, std::move(output));
  }
  return outputs;
}

python::Call Arguments::Finish(Mode mode, const std::string& split, bool in_job) && {
  constexpr const char* kModes[] = {"whole", "chunks", "keys", "store", "load"};
  const Options& options = call_.context.options();
  Param arguments = Param::Map();
  arguments.Set("step", call_.step.name);
  arguments.Set("mode", kModes[std::to_underlying(mode)]);
  arguments.Set("split", split);
  arguments.Set("inputs", inputs_);
  arguments.Set("outputs", Outputs(mode));
  arguments.Set("params", recipe_.params);
  arguments.Set("run_id", call_.run_id);
  arguments.Set("user", UserName());
  arguments.Set("keeps_inputs", options.in_memory || recipe_.is_partitioned);
  arguments.Set("on_worker", in_job && !options.workers.empty());
  arguments.Set("registration_required", recipe_.registration_required);
  python::Call call = recipe_.code->NewCall("call", std::move(arguments));
  call.attachments.merge(attachments_);
  for (const OutputPort& port : call_.step.outputs) {
    if (port.contract.has_value() && !OnlyConverts(mode)) {
      call.declared[port.name] = ColumnsOf(*port.contract);
    }
  }
  return call;
}

}  // namespace weir::pipeline
