#pragma once

// All that a job needs. docs/api.md is the guide.

#include "absl/strings/str_cat.h"          // IWYU pragma: export
#include "engine/cluster/executor_main.h"  // IWYU pragma: export
#include "engine/dataset/context.h"        // IWYU pragma: export
#include "engine/dataset/dataset.h"        // IWYU pragma: export
#include "engine/dataset/main.h"           // IWYU pragma: export
#include "serde/codec.h"                   // IWYU pragma: export
#include "serde/status.h"                  // IWYU pragma: export
