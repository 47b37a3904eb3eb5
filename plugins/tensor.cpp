#include <sonoflow/plugin.hpp>

#include "nodes/tensor/arithmetic.hpp"
#include "nodes/tensor/map.hpp"
#include "nodes/tensor/pool.hpp"
#include "nodes/tensor/reduce.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Add, Map, Multiply, Pool, Reduce)
