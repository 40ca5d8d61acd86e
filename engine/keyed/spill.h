#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "engine/shuffle/output_reader.h"
#include "engine/shuffle/output_writer.h"
#include "engine/shuffle/workspace.h"

namespace weir {

// A partitioned scratch file that an operator writes and then reads back, any number of times.
// Destruction removes it.
class Spill {
 public:
  explicit Spill(const Workspace& workspace)
      : id_(workspace.store->NewSpillId()), writer_(workspace, id_, 0, *workspace.spilled) {}
  ~Spill() { writer_.workspace().store->Drop(id_); }

  OutputWriter& writer() { return writer_; }

  // REQUIRES: the writer has committed.
  std::unique_ptr<OutputReader> Read(uint32_t partition, const Batch& like) {
    return std::make_unique<OutputReader>(writer_.workspace(),
                                          std::vector<OutputLocation>{{id_, ""}}, partition,
                                          partition + 1, like.NewEmpty(), writer_.traffic());
  }

 private:
  const AttemptId id_;
  OutputWriter writer_;
};

}  // namespace weir
