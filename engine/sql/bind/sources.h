#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/formats/source.h"
#include "engine/sql/syntax/syntax.h"

namespace weir::sql {

// The files that one query reads. They are opened once, however often the query is planned.
class Sources {
 public:
  absl::StatusOr<std::shared_ptr<const TableSource>> Open(ReadRequest request);

  bool HasGuess() const;
  bool MayLackColumns() const;
  // Says why a column that looks like numbers or dates is text, for a query that it failed.
  void WarnOfDoubts() const;
  // Replaces each guess with what is certain.
  absl::Status Survey(Context& context);

 private:
  std::map<std::string, std::shared_ptr<const TableSource>> opened_;
};

bool ReadsFiles(const FromItem& item);
// What a path, or a call such as read_csv('f', header => false), asks for. Fails if there is no
// such function. REQUIRES: ReadsFiles(call).
ReadRequest ReadRequestOf(const FromItem& call, ReadSite site);

}  // namespace weir::sql
