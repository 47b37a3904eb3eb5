#include <sonoflow/plugin.hpp>

#include "nodes/convolution/conv.hpp"
#include "nodes/convolution/conv_block_2d.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Conv, ConvBlock2d)
