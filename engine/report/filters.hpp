// The shapes of filters that learn, found by probing their node, so a plugin's are drawn too.
#pragma once

#include "engine/runtime/network.hpp"
#include "engine/storage/safetensors.hpp"

namespace sonoflow {

/// The nodes with weights that turn even bins of [..., time, frequency] into bands of the same quantity.
std::vector<int> learning_filters(const Network& network);

/// [band][probe]: what each band gives for a unit of power, spread over that probe's few bins.
StoredTensor filter_responses(const Network& network, int node, const NetworkWeights& weights);

struct FilterPlot {
  FilterPlot(const Network& network, int node, StoredTensor start, StoredTensor learned);

  std::string node;
  std::vector<double> centres;    // of the bands, in hertz
  std::vector<double> positions;  // of the probes, in bands: 1.5 is halfway between the second centre and the third
  StoredTensor start, learned;
};

}  // namespace sonoflow
