#include "nodes/onnx/onnx.hpp"

#include <sonoflow/plugin.hpp>

SONOFLOW_PLUGIN(sonoflow::nodes::Onnx)
