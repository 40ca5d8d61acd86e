#include "engine/dataset/user_function.h"

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::internal {

std::string EncodeOrFail(const serde::TypeDescriptor& type, const void* value, Node& node) {
  node.encoded_types.push_back({&type, absl::StrCat("an argument of ", node.op.label)});
  try {
    return serde::EncodeRecord(type, value, {});
  } catch (const std::exception& error) {
    node.error = absl::InvalidArgumentError(
        absl::StrCat(node.op.label, ": an argument cannot be encoded: ", error.what()));
    return "";
  }
}

void AddArgument(const serde::TypeDescriptor& type, const void* value, Node& node) {
  node.op.arguments.push_back(EncodeOrFail(type, value, node));
}

void AddBroadcast(const serde::TypeDescriptor& type, const absl::StatusOr<BlobRef>& blob,
                  Node& node) {
  node.encoded_types.push_back({&type, absl::StrCat("a broadcast for ", node.op.label)});
  node.error.Update(Annotate(blob.status(), node.op.label));
  if (!blob.ok()) return;
  node.blobs.push_back(*blob);
  node.op.arguments.push_back(serde::EncodeValue((*blob)->id));
}

}  // namespace weir::internal
