# What `make package` builds with. Installed into build/packager.
name: sonoflow-packager
channels:
  - conda-forge
dependencies:
  - rattler-build
