#include "engine/pipeline/run/evidence.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/pipeline/run/fingerprint.h"
#include "engine/pipeline/state/thread_pool.h"
#include "engine/version/version.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

using enum Standing::Kind;

// A new link, owner or mode changes only this time.
Snapshot WithoutChangeTimes(Snapshot snapshot) {
  for (SeenFile& file : snapshot.files) file.stamp.ctime_ns = 0;
  return snapshot;
}

}  // namespace

std::string KeyOfStep(const Graph& graph, int step) {
  // No product's key has an empty name between two slashes.
  return absl::StrCat(std::filesystem::path(graph.file).filename().native(), "//",
                      graph.nodes[step].step.name);
}

std::vector<std::string> KeysOfSteps(const Graph& graph, const State& state,
                                     const std::vector<bool>& steps) {
  std::vector<std::string> keys;
  for (int index = 0; index < std::ssize(steps); ++index) {
    if (!steps[index]) continue;
    const Step& step = graph.nodes[index].step;
    if (step.side_effect == SideEffect::kWhenChanged || KeepsProgress(step)) {
      keys.push_back(KeyOfStep(graph, index));
    }
  }
  for (const std::string& product : ProductsOfSteps(graph, steps)) {
    keys.append_range(state.KeysOf(product));
  }
  return keys;
}

std::string Explain(const Graph& graph, const Product& product, const Standing& standing) {
  const std::string path = graph.Shown(product.path);
  if (standing.kind == kEdited) return path + " was edited after Weir wrote it";
  if (standing.kind == kForeign) return path + " was not written by Weir";
  return path + (standing.kind == kIncomplete ? " is incomplete" : " is missing");
}

Stored AsStored(const Product& product, const Making& making) {
  return {.product = product,
          .schema = making.schema.empty() ? nullptr : DecodeSchema(making.schema),
          .is_own = true};
}

Evidence::Evidence(const Wiring& wiring, State& state)
    : wiring_(wiring), graph_(wiring.graph()), state_(state), steps_(wiring.size()) {}

absl::Status Evidence::Gather(const std::vector<bool>& steps, bool will_record) {
  std::vector<int> fresh;
  for (int step = 0; step < wiring_.size(); ++step) {
    if (steps[step] && !steps_[step].has_records) fresh.push_back(step);
  }
  WEIR_RETURN_IF_ERROR(
      ParallelFor(fresh.size(), [&](size_t index) { return GatherRecords(fresh[index]); }));

  fresh.clear();
  std::vector<bool> counts(steps.size());
  for (int step = wiring_.size() - 1; step >= 0; --step) {
    const Step& described = wiring_.step(step);
    const bool has_state = HasProduct(described) || KeepsProgress(described) ||
                           described.side_effect == SideEffect::kWhenChanged;
    if (steps[step] && (will_record ? has_state : LastMaking(step) != nullptr)) counts[step] = true;
    if (!counts[step]) continue;
    if (!steps_[step].has_ingredients) fresh.push_back(step);
    for (const Wiring::Edge& edge : wiring_.into(step)) {
      if (!wiring_.has_product(edge.from)) counts[edge.from.step] = true;
    }
  }
  std::ranges::reverse(fresh);  // The first steps' files are needed first.
  return ParallelFor(fresh.size(), [&](size_t index) {
    GatherIngredients(fresh[index]);
    return absl::OkStatus();
  });
}

absl::Status Evidence::GatherRecords(int step) {
  Findings& found = steps_[step];
  const Step& described = wiring_.step(step);
  found.standings.resize(described.outputs.size());
  for (size_t port = 0; port < described.outputs.size(); ++port) {
    const std::optional<Product>& product = described.outputs[port].product;
    if (!product.has_value()) continue;
    WEIR_ASSIGN_OR_RETURN(found.standings[port], Examine(state_, product->path));
  }
  if (described.side_effect == SideEffect::kWhenChanged) {
    WEIR_ASSIGN_OR_RETURN(const Record record, state_.Load(KeyOfStep(graph_, step)));
    if (!record.makings.empty()) found.effect = record.makings.front();
  }
  found.has_records = true;
  return absl::OkStatus();
}

// What cannot be found is only a doubt. The step then runs, and tells best what is wrong.
void Evidence::GatherIngredients(int step) {
  Findings& found = steps_[step];
  const Logic& logic = *graph_.nodes[step].logic;
  absl::StatusOr<Ingredients> ingredients = logic.FindIngredients();
  found.ingredients = ingredients.ok()
                          ? *std::move(ingredients)
                          : Ingredients{.varies = std::string(ingredients.status().message())};
  const bool is_effect = wiring_.step(step).side_effect != SideEffect::kNo;
  for (const auto& [name, path] : found.ingredients.files) {
    // An upgrade of the machine's programs is no reason to send the same message again.
    if (is_effect && !path.starts_with(graph_.folder + "/")) continue;
    found.files.push_back({name, name, path, Snapshot::OfInput(path)});
  }
  for (int index = 0; const std::string& pattern : logic.signature().reads) {
    found.files.push_back(
        {graph_.Shown(pattern), absl::StrCat(index++), pattern, Snapshot::OfInput(pattern)});
  }
  for (const Files& files : found.files) {
    if (files.snapshot.ok()) state_.digests().Start(*files.snapshot);
  }
  found.has_ingredients = true;
}

const Making* Evidence::LastMaking(int step) const {
  if (steps_[step].effect.has_value()) return &*steps_[step].effect;
  for (const Standing& standing : steps_[step].standings) {
    if (standing.making.has_value()) return &*standing.making;
  }
  return nullptr;
}

std::vector<std::string> Evidence::PlainReasons(int step) const {
  const Step& described = wiring_.step(step);
  if (described.side_effect == SideEffect::kAlways) return {"a side effect runs every time"};
  const Making* const first = LastMaking(step);
  if (described.side_effect == SideEffect::kWhenChanged) {
    if (first == nullptr) return {"it has not run yet"};
    return {};  // A new release of Weir is no reason to send the same message again.
  }
  std::vector<std::string> reasons;
  std::string mismatch;
  for (size_t index = 0; index < described.outputs.size(); ++index) {
    const OutputPort& port = described.outputs[index];
    if (!port.product.has_value()) continue;
    const Standing& standing = steps_[step].standings[index];
    if (standing.kind != kIntact) {
      reasons.push_back(Explain(graph_, *port.product, standing));
    } else if (standing.making->port != port.name) {
      mismatch = graph_.Shown(port.product->path) + " was made for another output";
    } else if (standing.making->run != first->run ||
               standing.making->fingerprint.digest != first->fingerprint.digest) {
      mismatch = "its products come from different runs";
    } else if (standing.making->release != kVersion) {
      mismatch = "the version of Weir changed";
    }
  }
  if (reasons.empty() && !mismatch.empty()) reasons.push_back(mismatch);
  return reasons;
}

std::vector<std::string> Evidence::Changes(int step) {
  const Making* const making = LastMaking(step);
  if (making == nullptr) return {};
  return Differences(making->fingerprint, *FingerprintOf(step));
}

std::shared_ptr<const Fingerprint> Evidence::Remembered(int step) {
  const std::scoped_lock lock(mu_);
  return steps_[step].fingerprint;
}

std::shared_ptr<const Fingerprint> Evidence::FingerprintOf(int step) {
  const auto is_known = [&](int source) { return Remembered(source) != nullptr; };
  for (const int next : wiring_.WithUnstoredSources(step, is_known)) {
    if (is_known(next)) continue;
    auto fingerprint = std::make_shared<const Fingerprint>(Compute(next));
    const std::scoped_lock lock(mu_);
    steps_[next].fingerprint = std::move(fingerprint);
  }
  return Remembered(step);
}

void Evidence::Forget(int step) {
  const std::scoped_lock lock(mu_);
  steps_[step].fingerprint = nullptr;
}

void Evidence::Refresh(int step) {
  if (!steps_[step].has_ingredients) return;
  steps_[step].files.clear();
  GatherIngredients(step);
}

Fingerprint Evidence::Compute(int step) {
  const Graph::Node& node = graph_.nodes[step];
  const Findings& found = steps_[step];
  FingerprintBuilder builder(node.step);
  builder.Doubt(found.ingredients.varies);
  for (const auto& [name, fact] : found.ingredients.facts) builder.Add(name, {"fact", name, fact});
  for (const Files& files : found.files) {
    const absl::StatusOr<Digest> content =
        files.snapshot.ok() ? state_.digests().Get(*files.snapshot) : files.snapshot.status();
    builder.Add(files.name, {"files", files.role, content.value_or("")});
    if (content.ok()) continue;
    builder.Doubt(absl::StrReplaceAll(content.status().message(), {{graph_.folder + "/", ""}}));
  }

  // A program may print its input's name. A query cannot, and a new name is no news to send.
  const bool sees_names = !node.logic->is_lazy() && node.step.side_effect == SideEffect::kNo;
  const auto add_product = [&](const std::string& input, PortId port) {
    const Product& product = *graph_.port(port).product;
    const Making making = standing(port).making.value_or(Making());
    builder.Add(graph_.Shown(product.path),
                {"product", input, sees_names ? std::filesystem::path(product.path).filename() : "",
                 Spell(product), making.content, making.schema});
  };
  for (size_t index = 0; index < node.sources.size(); ++index) {
    const PortId source = node.sources[index];
    const std::string& input = node.step.inputs[index].name;
    if (wiring_.is_given(source)) {
      builder.Doubt(absl::StrCat(graph_.NameOf(source), " is given"));
    } else if (wiring_.has_product(source)) {
      add_product(input, source);
    } else {
      const Step& maker = wiring_.step(source.step);
      builder.AddUnstored(input, maker.name, graph_.port(source).name, *Remembered(source.step));
      // If these differ though their step has not, then so may the value that was made with them.
      for (int port = 0; port < std::ssize(maker.outputs); ++port) {
        if (wiring_.has_product({source.step, port})) add_product(input, {source.step, port});
      }
    }
  }
  return builder.Finish();
}

bool Evidence::HaveChanged(const Files& files) {
  if (!files.snapshot.ok()) return false;  // That is a doubt already.
  const absl::StatusOr<Snapshot> now = Snapshot::OfInput(files.pattern);
  if (now == files.snapshot) return false;
  if (!now.ok() || WithoutChangeTimes(*now) != WithoutChangeTimes(*files.snapshot)) return true;
  const absl::StatusOr<Digest> before = state_.digests().Get(*files.snapshot);
  return !before.ok() || before != state_.digests().Get(*now);
}

absl::Status Evidence::CheckNotReplaced(PortId port) {
  const std::string& path = graph_.port(port).product->path;
  const Standing& found = standing(port);
  WEIR_ASSIGN_OR_RETURN(const std::optional<Snapshot> now, LookAt(path));
  if (now == found.snapshot) return absl::OkStatus();
  if (now.has_value() && state_.digests().Get(*now).value_or("") == found.making->content) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("its input ", graph_.Shown(path),
                   " was changed during this run, by another run or by a step; ",
                   "no step may write to its inputs"));
}

absl::StatusOr<Fingerprint> Evidence::Confirm(int step) {
  Fingerprint fingerprint = *FingerprintOf(step);
  for (const int used : wiring_.WithUnstoredSources(step, [](int) { return false; })) {
    for (const Wiring::Edge& edge : wiring_.into(used)) {
      if (wiring_.has_product(edge.from)) WEIR_RETURN_IF_ERROR(CheckNotReplaced(edge.from));
    }
    for (const Files& files : steps_[used].files) {
      if (fingerprint.doubt.empty() && HaveChanged(files)) {
        fingerprint.doubt = absl::StrCat(files.name, " changed during the last run");
      }
    }
  }
  return fingerprint;
}

}  // namespace weir::pipeline
