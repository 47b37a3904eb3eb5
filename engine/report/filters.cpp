#include "engine/report/filters.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/runtime/node_call.hpp"

namespace sonoflow {
namespace {

const Axis& bins_of(const Network& network, int node) { return network.spec(network[node].inputs[0]).axes.back(); }

/// The bands' centres, between the two ends of the spectrum.
std::vector<double> knots_of(const Network& network, int node) {
  std::vector<double> knots = network[node].outputs[0].axis("frequency").centres;
  const Axis& bins = bins_of(network, node);
  knots.insert(knots.begin(), 0);
  knots.push_back(std::max(static_cast<double>(bins.size) * bins.step, knots.back() + bins.step));
  return knots;
}

/// The first bin of each probe, and the end of the last: up to eight between two centres.
std::vector<Index> probe_edges(const Network& network, int node) {
  const Axis& bins = bins_of(network, node);
  const std::vector<double> knots = knots_of(network, node);
  const Index steps = std::clamp<Index>(1000 / std::ssize(knots), 1, 8);
  std::set<Index> edges{0, bins.size};
  for (std::size_t i = 0; i + 1 < knots.size(); ++i) {
    for (Index step = 0; step < steps; ++step) {
      const double hertz = std::lerp(knots[i], knots[i + 1], static_cast<double>(step) / static_cast<double>(steps));
      edges.insert(std::clamp<Index>(std::llround(hertz / bins.step), 0, bins.size));
    }
  }
  return {edges.begin(), edges.end()};
}

}  // namespace

std::vector<int> learning_filters(const Network& network) {
  std::vector<int> found;
  for (int node = 1; node < network.size(); ++node) {
    if (!network[node].learns() || network[node].inputs.size() != 1) continue;
    const Spec &in = network.spec(network[node].inputs[0]), &out = network[node].outputs[0];
    if (in.ends_with({"time", "frequency"}) && out.ends_with({"frequency", "time"}) && in.axes.back().step > 0 &&
        !out.axis("frequency").centres.empty() && in.quantity == out.quantity) {
      found.push_back(node);
    }
  }
  return found;
}

StoredTensor filter_responses(const Network& network, int node, const NetworkWeights& weights) {
  const std::vector<Index> edges = probe_edges(network, node);
  const Index probes = std::ssize(edges) - 1, bands = network[node].outputs[0].axis("frequency").size;
  const Spec& spec = network.spec(network[node].inputs[0]);
  const auto [rows, frames, bins] = shape_of(spec, 0, 1).around(-2);
  const StoredTensor responses{{bands, probes}, make_buffer(bands * probes)};
  parallel_for(ceil_div(probes, frames), [&](Index piece) {  // a probe in each frame of the first row
    const Index first = piece * frames, count = std::min(frames, probes - first);
    NodeCall call{network[node].instance.get(),
                  &network[node],
                  {Batch(spec, {make_zeros(spec.size())})},
                  pointers_to(weights[node])};
    for (Index i = 0; i < count; ++i) {
      const Index from = edges[first + i], width = edges[first + i + 1] - from;
      std::fill_n(&call.inputs[0].all()[i * bins + from], width, 1 / static_cast<float>(width));
    }
    network.blame(node, [&] { call.forward(0); });
    const Tensor out = call.outputs[0].all();
    for (Index band = 0; band < bands; ++band)
      std::copy_n(&out[band * out.dim(-1)], std::min(count, out.dim(-1)), &responses.values[band * probes + first]);
  });
  return responses;
}

FilterPlot::FilterPlot(const Network& network, int node, StoredTensor start, StoredTensor learned)
    : node(network.graph().nodes[node].name),
      centres(network[node].outputs[0].axis("frequency").centres),
      start(std::move(start)),
      learned(std::move(learned)) {
  const std::vector<double> knots = knots_of(network, node);
  const std::vector<Index> edges = probe_edges(network, node);
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    const double hertz = static_cast<double>(edges[i] + edges[i + 1] - 1) / 2 * bins_of(network, node).step;
    const auto above = std::upper_bound(knots.begin() + 1, knots.end() - 1, hertz);
    positions.push_back(static_cast<double>(above - knots.begin() - 2) + (hertz - above[-1]) / (*above - above[-1]));
  }
}

}  // namespace sonoflow
