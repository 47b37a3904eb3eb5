# The peers that `make bench` and `make test-long` measure sonoflow against. Installed into build/peers.
name: sonoflow-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.13=cpu_mkl*
  - torchvision=0.28=cpu*
  - jsonschema
  - librosa=1.0
  - matplotlib-base
  - pysoundfile
  - pytest
  - safetensors
  - pip
  - pip:
      - crowsetta
      - liac-arff
      - fcwt==0.1.18
      - kaldi-native-fbank
      - onnx
      - onnxruntime==1.32.*
      - openvino==2026.5.*
      - opensmile
      - polars
      - ssqueezepy
