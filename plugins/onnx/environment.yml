# ONNX Runtime, for the optional onnx node. `make onnx` installs it into build/onnxruntime.
name: sonoflow-onnxruntime
channels:
  - conda-forge
dependencies:
  - onnxruntime-cpp=1.24=*cpu
