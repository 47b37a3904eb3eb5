#include <sonoflow/plugin.hpp>

#include "nodes/augment/mixup.hpp"
#include "nodes/augment/random_crop.hpp"
#include "nodes/augment/random_gain.hpp"
#include "nodes/augment/random_shift.hpp"
#include "nodes/augment/spec_augment.hpp"

using namespace sonoflow::nodes;

SONOFLOW_PLUGIN(Mixup, RandomCrop, RandomGain, RandomShift, SpecAugment)
