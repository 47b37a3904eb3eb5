# The linters. `make lint` installs them into build/linters.
name: sonoflow-linters
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - clang=22
  - python=3.13
  - numpy
  - ruff=0.16
  - mypy=1.20
