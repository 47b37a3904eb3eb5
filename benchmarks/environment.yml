# The peers that `make bench` measures sonoflow against. Installed into build/peers.
name: sonoflow-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu=2.14=cpu_mkl*
  - librosa=1.0
  - pysoundfile
  - pytest
  - safetensors
