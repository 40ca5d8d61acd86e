#include "engine/pipeline/run/step_runner.h"

#include <filesystem>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/io/staging_folder.h"
#include "engine/pipeline/evaluate/evaluate.h"
#include "engine/version/version.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// The product, with its own name, in another folder.
Product MovedTo(const std::string& folder, Product product) {
  const std::string_view path = absl::StripSuffix(product.path, "/");
  product.path = absl::StrCat(folder, product.path.substr(path.rfind('/')));
  return product;
}

std::string SchemaOf(const Stored& stored) {
  return stored.schema == nullptr ? "" : EncodeSchema(*stored.schema);
}

}  // namespace

absl::StatusOr<std::string> StepRunner::NewScratchFolder() {
  const std::scoped_lock lock(scratch_mu_);
  if (!scratch_.has_value()) {
    WEIR_ASSIGN_OR_RETURN(scratch_, ScratchFolder::Create(context_.options().scratch));
  }
  std::string folder = absl::StrCat(scratch_->path(), "/", ++scratch_folders_);
  WEIR_RETURN_IF_ERROR(MakeFolders(folder));
  return folder;
}

absl::StatusOr<StepRunner::Stage> StepRunner::NewStage(const Product& product, Purpose purpose) {
  Stage stage;
  if (purpose == Purpose::kRun) {
    WEIR_ASSIGN_OR_RETURN(stage.site, Site::Open(product.path));
    const std::string folder = stage.site->staging() + "/new";
    stage.table = MovedTo(folder, product);
    if (ObjectStoreFor(folder) == nullptr) {
      WEIR_RETURN_IF_ERROR(MakeFolders(folder));
      stage.local = stage.table;
    }
  }
  if (stage.local.has_value() || context_.options().in_memory) return stage;
  WEIR_ASSIGN_OR_RETURN(const std::string folder, NewScratchFolder());
  stage.local = MovedTo(folder, product);
  // Workers do not see this machine's scratch.
  if (!stage.table.has_value() && context_.options().workers.empty()) stage.table = stage.local;
  return stage;
}

absl::StatusOr<Call> StepRunner::NewCall(Assignment& assignment, const std::vector<Stage>& stages) {
  const Graph::Node& node = graph_.nodes[assignment.step];
  Call call = {.context = context_, .step = node.step, .inputs = std::move(assignment.inputs)};
  call.run_id = run_id_;
  call.may_write = assignment.purpose == Purpose::kRun;
  for (size_t port = 0; port < stages.size(); ++port) {
    if (stages[port].local.has_value())
      call.staged[node.step.outputs[port].name] = *stages[port].local;
  }
  if (!node.logic->is_lazy() && !context_.options().in_memory) {
    WEIR_ASSIGN_OR_RETURN(call.scratch, NewScratchFolder());
  }
  if (KeepsProgress(node.step) && assignment.purpose == Purpose::kRun) {
    const std::shared_ptr<const Fingerprint> fingerprint = evidence_.FingerprintOf(assignment.step);
    call.progress = absl::StrCat(state_.ProgressFolder(KeyOfStep(graph_, assignment.step)), "/",
                                 fingerprint->doubt.empty() ? fingerprint->digest : run_id_);
  }
  return call;
}

absl::StatusOr<Value> StepRunner::Finish(const Assignment& assignment, int port, const Stage& stage,
                                         Value value) {
  const Step& step = graph_.nodes[assignment.step].step;
  const OutputPort& output = step.outputs[port];
  const auto check = [&] {
    return assignment.purpose == Purpose::kPeek ? absl::OkStatus()
                                                : RunChecks(context_, step, output, value);
  };
  const bool is_in_memory =
      std::holds_alternative<Rows>(value) || std::holds_alternative<Object>(value);
  if (is_in_memory) WEIR_RETURN_IF_ERROR(check());

  const auto* const stored = std::get_if<Stored>(&value);
  const bool is_staged =
      stored != nullptr && stage.local.has_value() && stored->product.path == stage.local->path;
  const std::optional<Product>& target = is_staged ? stage.local : stage.table;
  if (target.has_value()) {
    WEIR_ASSIGN_OR_RETURN(Stored written, is_staged ? absl::StatusOr<Stored>(*stored)
                                                    : Store(context_, value, *target));
    written.is_own = true;
    value = std::move(written);
  } else if (const auto* const table = std::get_if<Table>(&value);
             table != nullptr && (assignment.computes_now[port] || output.product.has_value())) {
    const Table cached = table->Cache();
    WEIR_RETURN_IF_ERROR(cached.Count().status());
    value = cached;
  }
  if (!is_in_memory) WEIR_RETURN_IF_ERROR(check());
  return value;
}

absl::Status StepRunner::CommitProducts(int step, std::vector<Stage> stages,
                                        std::vector<Value>& values) {
  std::vector<Replacement> replacements;
  for (int port = 0; port < std::ssize(stages); ++port) {
    const OutputPort& output = graph_.port({step, port});
    if (!output.product.has_value()) continue;
    const Stored& stored = std::get<Stored>(values[port]);
    absl::StatusOr<Draft> draft = Draft::Seal(state_.digests(), stored.product.path);
    WEIR_RETURN_IF_ERROR(Annotate(
        draft.status(), absl::StrCat("cannot commit ", graph_.Shown(output.product->path))));
    const Making making = {.content = draft->content,
                           .port = output.name,
                           .schema = SchemaOf(stored),
                           .run = run_id_,
                           .release = std::string(kVersion)};
    values[port] = AsStored(*output.product, making);
    replacements.push_back({output.product->path, std::move(stages[port].site), *std::move(draft),
                            making, &evidence_.standing({step, port})});
  }
  WEIR_ASSIGN_OR_RETURN(const Fingerprint fingerprint, evidence_.Confirm(step));
  for (Replacement& replacement : replacements) replacement.making.fingerprint = fingerprint;
  return Commit(state_, std::move(replacements));
}

absl::Status StepRunner::PretendCommit(int step, const std::vector<Value>& values) {
  for (int port = 0; port < std::ssize(values); ++port) {
    if (!graph_.port({step, port}).product.has_value()) continue;
    std::optional<Making>& making = evidence_.standing({step, port}).making;
    if (!making.has_value()) continue;  // Readers that have a record then differ from it.
    const auto* const stored = std::get_if<Stored>(&values[port]);
    making->content.clear();
    if (stored == nullptr || !stored->is_own) continue;
    WEIR_ASSIGN_OR_RETURN(const Draft draft, Draft::Seal(state_.digests(), stored->product.path));
    making->content = draft.content;
    making->schema = SchemaOf(*stored);
  }
  return absl::OkStatus();
}

absl::Status StepRunner::RecordEffect(int step) {
  WEIR_ASSIGN_OR_RETURN(Fingerprint fingerprint, evidence_.Confirm(step));
  return state_.Save({.key = KeyOfStep(graph_, step),
                      .makings = {{.run = run_id_,
                                   .release = std::string(kVersion),
                                   .fingerprint = std::move(fingerprint)}}});
}

absl::StatusOr<std::vector<Value>> StepRunner::Run(Assignment assignment) {
  const int step = assignment.step;
  const Graph::Node& node = graph_.nodes[step];
  std::vector<Stage> stages(node.step.outputs.size());
  for (size_t port = 0; port < stages.size(); ++port) {
    const std::optional<Product>& product = node.step.outputs[port].product;
    if (!product.has_value()) continue;
    WEIR_ASSIGN_OR_RETURN(stages[port], NewStage(*product, assignment.purpose));
  }
  WEIR_ASSIGN_OR_RETURN(Call call, NewCall(assignment, stages));
  if (node.step.side_effect != SideEffect::kNo && assignment.purpose != Purpose::kRun) {
    WEIR_RETURN_IF_ERROR(ConformInputs(node.step, call));
    return std::vector<Value>();
  }

  WEIR_ASSIGN_OR_RETURN(std::vector<Value> values, Evaluate(node, std::move(call)));
  for (int port = 0; port < std::ssize(values); ++port) {
    WEIR_ASSIGN_OR_RETURN(values[port],
                          Finish(assignment, port, stages[port], std::move(values[port])));
  }
  if (assignment.purpose != Purpose::kRun) {
    WEIR_RETURN_IF_ERROR(PretendCommit(step, values));
  } else if (HasProduct(node.step)) {
    WEIR_RETURN_IF_ERROR(CommitProducts(step, std::move(stages), values));
  } else if (node.step.side_effect == SideEffect::kWhenChanged) {
    WEIR_RETURN_IF_ERROR(RecordEffect(step));
  }
  return values;
}

}  // namespace weir::pipeline
