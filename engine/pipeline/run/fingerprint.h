#pragma once

// How a fingerprint is put together, and how two differ. No I/O.

#include <string>
#include <vector>

#include "engine/pipeline/model/description.h"
#include "engine/pipeline/state/record.h"

namespace weir::pipeline {

class FingerprintBuilder {
 public:
  // Begins with the step's kind and ports. Its name, its place in the file and the paths of its
  // products do not count.
  explicit FingerprintBuilder(const Step& step);

  // `name` is what users are told has changed. It does not count, so it may hold a path that moves.
  void Add(const std::string& name, const std::vector<std::string>& texts);
  // An input that comes from `source`, which has no product to stand for it.
  void AddUnstored(const std::string& input, const std::string& source, const std::string& port,
                   const Fingerprint& fingerprint);
  // The first one stays.
  void Doubt(const std::string& why);

  Fingerprint Finish();

 private:
  void Name(const std::string& name, const Digest& digest);

  Fingerprint fingerprint_;
  std::vector<Digest> digests_;
};

// How a product is read back, as a text.
std::string Spell(const Product& product);

// "the query changed", and so on. Empty if the two are equal and beyond doubt.
std::vector<std::string> Differences(const Fingerprint& recorded, const Fingerprint& now);

}  // namespace weir::pipeline
