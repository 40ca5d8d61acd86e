#!/usr/bin/env bash
# Usage: compile_errors_test.sh TOOLCHAIN_PREFIX SOURCE
set -euo pipefail
exec "$1/bin/clang++" -std=c++23 -DNDEBUG -fsyntax-only -I. -isystem "$1/include" \
  -Xclang -verify -Xclang -verify-ignore-unexpected=note "$2"
