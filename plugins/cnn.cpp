#include "nodes/cnn/cnn.hpp"

#include <sonoflow/plugin.hpp>

SONOFLOW_PLUGIN(sonoflow::nodes::Cnn)
