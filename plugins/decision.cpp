#include <sonoflow/plugin.hpp>

#include "nodes/decision/aggregate.hpp"
#include "nodes/decision/cross_entropy.hpp"
#include "nodes/decision/softmax.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Aggregate, CrossEntropy, Softmax)
