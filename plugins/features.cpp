#include <sonoflow/plugin.hpp>

#include "nodes/features/concat.hpp"
#include "nodes/features/decibels.hpp"
#include "nodes/features/deltas.hpp"
#include "nodes/features/filterbank.hpp"
#include "nodes/features/flatten.hpp"
#include "nodes/features/functionals.hpp"
#include "nodes/features/identity.hpp"
#include "nodes/features/image.hpp"
#include "nodes/features/log.hpp"
#include "nodes/features/mfcc.hpp"
#include "nodes/features/normalize.hpp"
#include "nodes/features/stack_frames.hpp"
#include "nodes/features/transpose.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Concat, Decibels, Deltas, Filterbank, Flatten, Functionals, Identity, Image, Log, Mfcc, Normalize,
                StackFrames, Transpose)
