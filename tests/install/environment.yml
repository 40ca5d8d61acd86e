# The users' programs that these tests install on first use.
channels:
  - conda-forge
dependencies:
  - cmake=4.4.4
  - ninja=1.13.2
  - fish=4.6.0
  - zsh=5.9
