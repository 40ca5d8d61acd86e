#include "engine/pipeline/run/fingerprint.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir::pipeline {
namespace {

// So that the records of a long chain do not grow with its square.
constexpr size_t kMostInheritedParts = 40;
constexpr size_t kMostDifferences = 5;
// Between a part's name and the step that it was inherited from.
constexpr std::string_view kInStep = " in step ";

std::string Spell(const std::optional<Contract>& contract) {
  if (!contract.has_value()) return "";
  std::vector<std::string> texts = {absl::StrCat(static_cast<int>(contract->mode))};
  for (const auto& [name, type] : contract->columns) {
    texts.insert(texts.end(), {name, TypeName(*type)});
  }
  return DigestOfAll(texts);
}

std::string Spell(const Checks& checks) {
  std::vector<std::string> texts = {absl::StrCat(checks.min_rows), DigestOfAll(checks.not_null)};
  for (const std::vector<std::string>& key : checks.unique) texts.push_back(DigestOfAll(key));
  return DigestOfAll(texts);
}

}  // namespace

std::string Spell(const Product& product) {
  std::vector<std::string> texts = {product.serializer.format, DigestOfAll(product.partition_by),
                                    product.by_fallback ? "fallback" : "",
                                    product.path.ends_with('/') ? "folder" : ""};
  for (const auto& [name, value] : product.serializer.options) {
    texts.insert(texts.end(), {name, value});
  }
  return DigestOfAll(texts);
}

FingerprintBuilder::FingerprintBuilder(const Step& step) {
  Add("the kind of step", {"kind", step.kind});
  for (const InputPort& port : step.inputs) {
    if (!port.contract.has_value()) continue;
    Add(absl::StrCat("the schema of input ", port.name),
        {"input schema", port.name, Spell(port.contract)});
  }
  std::vector<std::string> names;
  for (const OutputPort& port : step.outputs) {
    names.push_back(port.name);
    const std::string of = step.outputs.size() > 1 ? absl::StrCat(" of ", port.name) : "";
    if (port.contract.has_value()) {
      Add("the schema" + of, {"schema", port.name, Spell(port.contract)});
    }
    if (!port.checks.empty()) Add("the checks" + of, {"checks", port.name, Spell(port.checks)});
    if (port.product.has_value()) {
      Add("the serializer" + of, {"serializer", port.name, Spell(*port.product)});
    }
  }
  Add("the outputs", {"outputs", DigestOfAll(names)});
}

void FingerprintBuilder::Name(const std::string& name, const Digest& digest) {
  const auto [part, is_new] = fingerprint_.parts.emplace(name, digest);
  if (!is_new && part->second != digest) part->second = DigestOfAll({part->second, digest});
}

void FingerprintBuilder::Add(const std::string& name, const std::vector<std::string>& texts) {
  Name(name, digests_.emplace_back(DigestOfAll(texts)));
}

void FingerprintBuilder::AddUnstored(const std::string& input, const std::string& source,
                                     const std::string& port, const Fingerprint& fingerprint) {
  const auto inherit = [&](const std::string& words) {
    return words.contains(kInStep) ? words : absl::StrCat(words, kInStep, source);
  };
  if (!fingerprint.doubt.empty()) Doubt(inherit(fingerprint.doubt));
  const Digest digest = DigestOfAll({"unstored", input, port, fingerprint.digest});
  digests_.push_back(digest);
  if (fingerprint_.parts.size() + fingerprint.parts.size() > kMostInheritedParts) {
    return Name(absl::StrCat("input ", input), digest);
  }
  for (const auto& [name, part] : fingerprint.parts) Name(inherit(name), part);
}

void FingerprintBuilder::Doubt(const std::string& why) {
  if (fingerprint_.doubt.empty()) fingerprint_.doubt = why;
}

Fingerprint FingerprintBuilder::Finish() {
  fingerprint_.digest = DigestOfAll(digests_);
  return std::move(fingerprint_);
}

std::vector<std::string> Differences(const Fingerprint& recorded, const Fingerprint& now) {
  if (!now.doubt.empty()) return {now.doubt};
  if (!recorded.doubt.empty() && recorded.digest == now.digest) return {recorded.doubt};
  if (recorded.digest == now.digest) return {};
  std::vector<std::string> changed;
  std::vector<std::string> added_or_dropped;
  for (const auto& [name, digest] : now.parts) {
    const auto old = recorded.parts.find(name);
    if (old == recorded.parts.end()) {
      added_or_dropped.push_back(name);
    } else if (old->second != digest) {
      changed.push_back(name);
    }
  }
  for (const auto& [name, digest] : recorded.parts) {
    if (!now.parts.contains(name)) added_or_dropped.push_back(name);
  }
  changed.append_range(added_or_dropped);
  if (changed.empty()) changed.emplace_back("the inputs");
  if (changed.size() > kMostDifferences) {
    changed[kMostDifferences - 1] = absl::StrCat(changed.size() - kMostDifferences + 1, " more");
    changed.resize(kMostDifferences);
  }
  for (std::string& name : changed) {
    name.insert(std::min(name.find(kInStep), name.size()), " changed");
  }
  return changed;
}

}  // namespace weir::pipeline
