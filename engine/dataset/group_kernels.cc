#include "engine/dataset/group_kernels.h"

#include "absl/strings/str_cat.h"
#include "engine/plan/byte_size.h"

namespace weir::internal {

void ThrowGroupTooLarge(size_t limit) {
  ThrowStatus(absl::ResourceExhaustedError(
      absl::StrCat("the values of one key are more than a task's memory, ",
                   FormatByteSize(static_cast<int64_t>(limit)),
                   "; pass a function, which gets them as a stream, or raise --memory")));
}

}  // namespace weir::internal
