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
  - pkg-config=0.29.2
  - buildifier=8.5.1
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - capnproto=1.5.0
  - zstd=1.5.7
  - openssl=3.6.5
  - gtest=1.17.0
  - gmock=1.17.0
  - libboost-headers=1.91
  - xxhash=0.8.3
  - libhwy=1.4.0
  - simdjson=4.6.11
  - python=3.12
  - pytest=9.1.1
  - ruff=0.16.9
  - mypy=1.20.0
  - shellcheck=0.11.0
