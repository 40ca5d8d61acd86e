#pragma once

// Tables and SQL, for a job that has <weir/weir.h>. docs/sql.md is the guide.

#include "engine/sql/table.h"  // IWYU pragma: export
#include "weir/weir.h"         // IWYU pragma: export
