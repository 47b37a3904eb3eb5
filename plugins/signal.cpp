#include <sonoflow/plugin.hpp>

#include "nodes/signal/biquad.hpp"
#include "nodes/signal/chroma.hpp"
#include "nodes/signal/cqt.hpp"
#include "nodes/signal/cwt.hpp"
#include "nodes/signal/descriptors.hpp"
#include "nodes/signal/gate.hpp"
#include "nodes/signal/level.hpp"
#include "nodes/signal/pcen.hpp"
#include "nodes/signal/segment.hpp"
#include "nodes/signal/stft.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Biquad, Chroma, Cqt, Cwt, Descriptors, Gate, Level, Pcen, Segment, Stft)
