#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/io/file.h"
#include "engine/io/input.h"
#include "engine/pipeline/model/settings.h"
#include "engine/pipeline/steps/child_program.h"
#include "engine/pipeline/steps/command_line.h"
#include "engine/pipeline/steps/kinds.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

namespace fs = std::filesystem;

bool IsScript(const fs::path& file) {
  static constexpr std::string_view kExtensions[] = {
      ".awk", ".jl", ".jq", ".js", ".lua", ".pl", ".py", ".R", ".rb", ".sed", ".sh", ".sql", ".ts"};
  return std::ranges::contains(kExtensions, file.extension().native()) ||
         access(file.c_str(), X_OK) == 0;
}

// The port that "product" or "product.PORT" stands for.
absl::StatusOr<std::string> ProductPort(std::string_view reference, const Step& step) {
  std::vector<std::string> ports;
  for (const OutputPort& port : step.outputs) {
    if (port.product.has_value()) ports.push_back(port.name);
  }
  if (ports.empty()) return absl::InvalidArgumentError("the step has no product to write");
  if (!absl::ConsumePrefix(&reference, "product.")) {
    if (ports.size() == 1) return ports[0];
    return absl::InvalidArgumentError(
        absl::StrCat("the step has several products; name one, as in ${product.", ports[0], "}"));
  }
  if (std::ranges::contains(ports, reference)) return std::string(reference);
  return absl::InvalidArgumentError(Unknown("product", reference, ports));
}

std::string Located(const std::string& folder, const std::string& name) {
  const std::string path = fs::path(ReadSite{folder}.Locate(name)).lexically_normal();
  return std::string(absl::StripSuffix(path, "/"));
}

// The step that makes each product, by its path.
using Makers = std::shared_ptr<const std::map<std::string, std::string>>;

Makers FindMakers(Workshop& workshop) {
  std::any& shared = workshop.shared["command"];
  if (shared.has_value()) return std::any_cast<Makers>(shared);
  const auto makers = std::make_shared<std::map<std::string, std::string>>();
  for (const Step& step : workshop.pipeline.steps) {
    for (const OutputPort& port : step.outputs) {
      if (!port.product.has_value()) continue;
      const std::string name = step.outputs.size() > 1 ? step.name + "." + port.name : step.name;
      makers->emplace(Located(workshop.pipeline.folder, port.product->path), name);
    }
  }
  return shared.emplace<Makers>(makers);
}

struct Command {
  CommandLine line;
  std::string folder;
  std::vector<std::string> variables;
  std::string stdout_port;
  const Format* input_format = nullptr;  // For a table that has no file of its own.
  bool is_side_effect = false;
  std::string settings;
  Makers products;
};

class CommandLogic final : public Logic {
 public:
  CommandLogic(Command command, Signature signature)
      : command_(std::move(command)), signature_(std::move(signature)) {}

  const Signature& signature() const override { return signature_; }

  absl::StatusOr<Ingredients> FindIngredients() const override {
    WEIR_ASSIGN_OR_RETURN(
        const Invocation invocation,
        command_.line.Fill([](const std::string& port) { return "${" + port + "}"; }));
    std::vector<Param> words(invocation.words.begin(), invocation.words.end());
    words.append_range(invocation.variables);
    Ingredients ingredients = {
        .facts = {{"the command", Param::List(words).Json()}, {"a setting", command_.settings}}};
    for (const std::string& name : command_.line.names()) {
      const fs::path path = Located(command_.folder, name);
      if (IsIngredient(path)) ingredients.files[absl::StrCat("the file ", name)] = path;
      // A new release of a tool is no reason to send the same message again.
      if (name.contains('/') || command_.is_side_effect) continue;
      const std::optional<std::string> program = FindProgram(name, command_.folder);
      if (program.has_value()) ingredients.files[absl::StrCat("the program ", name)] = *program;
    }
    return ingredients;
  }

  absl::StatusOr<Values> Run(const Call& call) const override {
    if (call.scratch.empty()) return absl::FailedPreconditionError("a command needs a disk");
    std::map<std::string, std::string> inputs;
    const auto path_of = [&](std::string_view reference) -> absl::StatusOr<std::string> {
      if (!absl::ConsumePrefix(&reference, "inputs.")) {
        WEIR_ASSIGN_OR_RETURN(const std::string port, ProductPort(reference, call.step));
        return Destination(call, port).path;
      }
      std::string& path = inputs[std::string(reference)];
      if (path.empty()) {
        WEIR_ASSIGN_OR_RETURN(path, InputPath(call, std::string(reference)));
      }
      return path;
    };
    WEIR_ASSIGN_OR_RETURN(Invocation invocation, command_.line.Fill(path_of));
    invocation.variables.append_range(command_.variables);
    for (const OutputPort& port : call.step.outputs) {
      const fs::path path = Destination(call, port.name).path;
      std::error_code error;
      fs::create_directories(path.parent_path(), error);
      if (error) return FileError(error.value(), "create", path.parent_path().native());
    }
    WEIR_RETURN_IF_ERROR(Execute(call, invocation));

    Values outputs;
    for (const OutputPort& port : call.step.outputs) {
      const Product product = Destination(call, port.name);
      if (access(product.path.c_str(), F_OK) != 0) {
        return absl::NotFoundError(absl::StrCat("the command did not write ",
                                                fs::path(product.path).filename().native(),
                                                "; it must use the path that it is given"));
      }
      outputs.emplace(port.name, Stored{.product = product, .is_own = true});
    }
    return outputs;
  }

 private:
  bool IsIngredient(const std::string& path) const {
    if (path.starts_with("/dev/") || path.starts_with("/proc/")) return false;
    std::error_code ignored;
    // A side effect's other files may be what it writes.
    if (fs::is_regular_file(path, ignored)) return !command_.is_side_effect || IsScript(path);
    // A folder or a glob elsewhere may be a place to work in, and of any size.
    if (command_.is_side_effect || !path.starts_with(command_.folder + "/")) return false;
    const auto product = command_.products->lower_bound(path + "/");
    if (product != command_.products->end() && product->first.starts_with(path + "/")) return false;
    return ListInput(path).ok();
  }

  static Product Destination(const Call& call, const std::string& port) {
    if (const auto staged = call.staged.find(port); staged != call.staged.end())
      return staged->second;
    Product product = *std::ranges::find(call.step.outputs, port, &OutputPort::name)->product;
    const size_t name = absl::StripSuffix(product.path, "/").rfind('/') + 1;
    product.path = absl::StrCat(call.scratch, "/product-", port, "/", product.path.substr(name));
    return product;
  }

  absl::StatusOr<std::string> InputPath(const Call& call, const std::string& port) const {
    const Value& value = call.inputs.at(port);
    if (const auto* stored = std::get_if<Stored>(&value)) return stored->product.path;
    const std::string extension =
        std::holds_alternative<Object>(value) ? "" : command_.input_format->extensions[0];
    const Product file = {.path = absl::StrCat(call.scratch, "/", port, extension),
                          .serializer = {.format = command_.input_format->name}};
    WEIR_RETURN_IF_ERROR(Annotate(Store(call.context, value, file).status(), "input " + port));
    return file.path;
  }

  absl::Status Execute(const Call& call, const Invocation& invocation) const {
    if (command_.stdout_port.empty()) {
      // Standard output is for results, and only a side effect has one to print.
      return RunProgram(invocation, command_.folder,
                        command_.is_side_effect ? STDOUT_FILENO : STDERR_FILENO);
    }
    WEIR_ASSIGN_OR_RETURN(File file, File::Create(Destination(call, command_.stdout_port).path));
    WEIR_RETURN_IF_ERROR(RunProgram(invocation, command_.folder, file.descriptor()));
    return file.Close();
  }

  const Command command_;
  const Signature signature_;
};

absl::Status ReadVariables(const Param& variables, Command& command) {
  if (variables.kind() != Param::Kind::kMap) {
    return absl::InvalidArgumentError("give a map of variables: {LC_ALL: C}");
  }
  for (const auto& [name, value] : std::views::zip(variables.keys(), variables.items())) {
    WEIR_ASSIGN_OR_RETURN(const std::string text, value.AsText());
    command.variables.push_back(absl::StrCat(name, "=", text));
  }
  return absl::OkStatus();
}

absl::Status ReadStdout(const Param& value, const Step& step, Command& command) {
  if (value.kind() == Param::Kind::kBoolean && !*value.AsBoolean()) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(const std::string port, value.AsText());
  const bool is_named = value.kind() != Param::Kind::kBoolean;
  WEIR_ASSIGN_OR_RETURN(command.stdout_port,
                        ProductPort(is_named ? "product." + port : "product", step));
  return absl::OkStatus();
}

// Adds the inputs that the command names, and refuses a product that it cannot know.
absl::Status BindPorts(const Step& step, const Command& command, Signature& signature) {
  std::vector<std::string> written = {command.stdout_port};
  for (const std::string& reference : command.line.ports()) {
    std::string_view input = reference;
    if (!absl::ConsumePrefix(&input, "inputs.")) {
      WEIR_ASSIGN_OR_RETURN(written.emplace_back(), ProductPort(reference, step));
    } else if (!std::ranges::contains(signature.inputs, input, &Signature::Input::name)) {
      signature.inputs.push_back({.name = std::string(input)});
    }
  }
  for (const OutputPort& port : step.outputs) {
    if (!port.product.has_value() || std::ranges::contains(written, port.name)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the command is never told where to write its product; pass it ",
        step.outputs.size() == 1 ? "${product}" : absl::StrCat("${product.", port.name, "}"),
        ", or add `stdout: ", step.outputs.size() == 1 ? "true" : port.name, "`"));
  }
  return absl::OkStatus();
}

// Unless it is an input too, the two steps would race.
absl::Status CheckNamesNoProduct(const Step& step, const Command& command,
                                 const Signature& signature) {
  std::vector<std::string> ordered = {step.name};
  for (const InputPort& port : step.inputs) ordered.push_back(port.from);
  for (const Signature::Input& input : signature.inputs) ordered.push_back(input.name);
  const auto step_of = [](const std::string& port) { return port.substr(0, port.find('.')); };
  for (const std::string& name : command.line.names()) {
    const auto maker = command.products->find(Located(command.folder, name));
    if (maker == command.products->end() ||
        std::ranges::contains(ordered, step_of(maker->second), step_of))
      continue;
    return absl::InvalidArgumentError(absl::StrCat(name, " is the product of ", maker->second,
                                                   "; write ${inputs.", maker->second,
                                                   "} in its place"));
  }
  return absl::OkStatus();
}

std::unique_ptr<const Logic> Make(const Step& step, Workshop& workshop) {
  Settings settings(step, workshop.problems);
  absl::StatusOr<CommandLine> line = CommandLine::Parse(step.body, step.scope);
  if (!settings.Check("", step.body, line.status())) return nullptr;
  Command command = {.line = *std::move(line),
                     .folder = workshop.pipeline.folder,
                     .is_side_effect = step.side_effect != SideEffect::kNo,
                     .settings = step.settings.Json(),
                     .products = FindMakers(workshop)};
  Signature signature = {.needs_products = true};
  for (const std::string& path : settings.Get("reads", &Param::AsTexts)) {
    signature.reads.push_back(ReadSite{command.folder}.Locate(path));
  }
  if (const Param* value = step.settings.Find("env"))
    settings.Check("env", *value, ReadVariables(*value, command));
  if (const Param* value = step.settings.Find("stdout"))
    settings.Check("stdout", *value, ReadStdout(*value, step, command));
  const std::string format = settings.Get("input_format", &Param::AsText);
  const absl::StatusOr<const Format*> found = FindFormat(format.empty() ? "csv" : format);
  if (settings.Check("input_format", step.body, found.status())) command.input_format = *found;
  if (settings.ok()) settings.Check("", step.body, BindPorts(step, command, signature));
  settings.Check("", step.body, CheckNamesNoProduct(step, command, signature));
  if (!settings.ok()) return nullptr;
  return std::make_unique<CommandLogic>(std::move(command), std::move(signature));
}

}  // namespace

const StepKind& CommandKind() {
  static const StepKind kind = {.name = "command",
                                .keys = {"env", "input_format", "reads", "stdout"},
                                .expands_body_itself = true,
                                .make = Make};
  return kind;
}

}  // namespace weir::pipeline
