#pragma once

// Pipelines, and steps in C++. docs/pipelines-cpp.md is the guide.

#include "engine/cli/commands.h"           // IWYU pragma: export
#include "engine/pipeline/api/pipeline.h"  // IWYU pragma: export
#include "weir/sql.h"                      // IWYU pragma: export
