#include <sonoflow/plugin.hpp>

#include "nodes/signal/biquad.hpp"
#include "nodes/signal/cwt.hpp"
#include "nodes/signal/segment.hpp"
#include "nodes/signal/stft.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Biquad, Cwt, Segment, Stft)
