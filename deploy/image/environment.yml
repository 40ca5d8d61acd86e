# The image's C library. A recent one also runs jobs that were compiled on recent systems.
channels:
  - conda-forge
dependencies:
  - sysroot_linux-64=2.39
