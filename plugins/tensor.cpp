#include <sonoflow/plugin.hpp>

#include "nodes/tensor/arithmetic.hpp"
#include "nodes/tensor/attention.hpp"
#include "nodes/tensor/layer_norm.hpp"
#include "nodes/tensor/map.hpp"
#include "nodes/tensor/pool.hpp"
#include "nodes/tensor/reduce.hpp"
#include "nodes/tensor/reshape.hpp"
#include "nodes/tensor/slice.hpp"
#include "nodes/tensor/upsample.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Add, Attention, LayerNorm, Map, Multiply, Pool, Reduce, Reshape, Slice, Upsample)
