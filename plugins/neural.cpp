#include <sonoflow/plugin.hpp>

#include "nodes/neural/batch_norm.hpp"
#include "nodes/neural/conv_block.hpp"
#include "nodes/neural/dct_temporal.hpp"
#include "nodes/neural/dense.hpp"
#include "nodes/neural/dropout.hpp"
#include "nodes/neural/global_pool.hpp"
#include "nodes/neural/gru.hpp"
#include "nodes/neural/highway.hpp"
#include "nodes/neural/mean_pool.hpp"
#include "nodes/neural/relu.hpp"
#include "nodes/neural/temporal_transformer.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(BatchNorm, ConvBlock, DctTemporal, Dense, Dropout, GlobalPool, Gru, Highway, MeanPool, Relu,
                TemporalTransformer)
