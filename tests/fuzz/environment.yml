# The compiler for the fuzzer. Installed into build/clang.
name: sonoflow-clang
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - compiler-rt=22
  - gxx=15
  - sysroot_linux-64=2.28
