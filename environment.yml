# The toolchain that ./dev installs on first use.
channels:
  - conda-forge
dependencies:
  - bazel=7.7.1
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - compiler-rt=22.1.0
  - gxx_linux-64=15
  - lld=22.1.0
  - pkg-config
  - buildifier
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - capnproto=1.5.0
  - zstd=1.5.7
  - openssl
  - gtest
  - gmock
  - libboost-headers=1.91
  - xxhash
  - libhwy
  - mimalloc
  - simdjson
  - python=3.12
  - pytest
  - ruff
  - mypy
  - shellcheck
