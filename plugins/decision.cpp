#include <sonoflow/plugin.hpp>

#include "nodes/decision/aggregate.hpp"
#include "nodes/decision/cross_entropy.hpp"
#include "nodes/decision/fuse.hpp"
#include "nodes/decision/softmax.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Aggregate, CrossEntropy, Fuse, Softmax)
