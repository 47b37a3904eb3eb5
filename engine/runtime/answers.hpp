// From what a graph gives for each clip to its answer for a recording.
#pragma once

#include "common/posterior.hpp"
#include "engine/graph/graph.hpp"

namespace sonoflow {

/// Adds one clip's values. A detector of anomalies answers with one number, which is the mean of all its values.
inline void add_answer(Posterior& posterior, const Graph& graph, const Spec& spec, Tensor values) {
  if (!graph.finds_anomalies()) return posterior.add(spec, values);
  const sono_tensor column{.data = values.data, .clips = values.size(), .rank = 1, .shape = {1}};
  posterior.add({{{"class", 1}}, number_quantity}, {column});
}

}  // namespace sonoflow
