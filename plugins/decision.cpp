#include <sonoflow/plugin.hpp>

#include "nodes/decision/aggregate.hpp"
#include "nodes/decision/binary_cross_entropy.hpp"
#include "nodes/decision/cross_entropy.hpp"
#include "nodes/decision/fuse.hpp"
#include "nodes/decision/kl_divergence.hpp"
#include "nodes/decision/rescale.hpp"
#include "nodes/decision/sigmoid.hpp"
#include "nodes/decision/softmax.hpp"
#include "nodes/decision/squared_error.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Aggregate, BinaryCrossEntropy, CrossEntropy, Fuse, KlDivergence, Rescale, Sigmoid, Softmax,
                SquaredError)
