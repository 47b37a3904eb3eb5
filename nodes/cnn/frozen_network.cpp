#include "nodes/cnn/frozen_network.hpp"

#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {
namespace {

constexpr Index colours = 3;
/// Enough images to repay reading the weights of VGG's dense layers.
constexpr Index most_images_together = 32;

std::vector<int> find_last_readers(const std::vector<Layer>& layers) {
  std::vector<int> readers(layers.size());
  for (int i = 1; i < std::ssize(layers); ++i) {
    readers[layers[i].input] = i;
    if (layers[i].residual >= 0) readers[layers[i].residual] = i;
  }
  return readers;
}

}  // namespace

FrozenNetwork::FrozenNetwork(const Setup& setup, Architecture architecture, kernels::Precision precision)
    : architecture_(std::move(architecture)), last_readers_(find_last_readers(architecture_.layers)) {
  plan_steps();
  // The last layers have the most weights to lay out, so they go first.
  setup.parallel_for(std::ssize(steps_), [&](Index from_end) {
    Step& step = steps_[steps_.size() - 1 - from_end];
    const MapShape& input = architecture_.layers[step.input].shape;
    const bool pools = step.output != step.layer;
    step.operation = make_operation(setup, architecture_.layers[step.layer], input, pools, precision);
  });
  first_batched_ = find_first_batched();
}

void FrozenNetwork::plan_steps() {
  const std::vector<Layer>& layers = architecture_.layers;
  int next = 1;
  while (next < std::ssize(layers)) {
    const Layer& layer = layers[next];
    Step step{.layer = next, .input = layer.input, .residual = layer.residual, .output = next};
    const bool has_one_reader = last_readers_[next] == next + 1;
    if (has_one_reader && can_absorb(layer, layers[layer.input].shape, layers[next + 1])) step.output = next + 1;
    steps_.push_back(step);
    next = step.output + 1;
  }
}

/// The network can be cut in two only where a single map crosses the cut. This finds the last such place before the
/// first step that wants a batch.
std::size_t FrozenNetwork::find_first_batched() const {
  std::size_t cut = 0;
  int last_reader_of_older_maps = 0;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const int newest_map = step.layer - 1;
    if (step.input == newest_map && last_reader_of_older_maps < step.layer) cut = i;
    if (step.operation.wants_batch) return cut;
    last_reader_of_older_maps = std::max(last_reader_of_older_maps, last_readers_[newest_map]);
  }
  return steps_.size();
}

void FrozenNetwork::standardize(const float* image, float* out) const {
  const Index pixels = size_of(0) / colours;
  for (Index colour = 0; colour < colours; ++colour) {
    const auto mean = static_cast<float>(architecture_.mean[colour]);
    const auto gain = static_cast<float>(1 / architecture_.deviation[colour]);
    const Index channel = architecture_.bgr ? colours - 1 - colour : colour;
    for (Index i = 0; i < pixels; ++i) out[colours * i + channel] = (image[colour * pixels + i] - mean) * gain;
  }
}

void FrozenNetwork::run(Host host, std::size_t first, std::size_t end, Index count, const float* input,
                        float* output) const {
  std::vector<std::shared_ptr<float[]>> maps(architecture_.layers.size());
  const auto map_of = [&](int layer) -> const float* {
    if (layer < 0) return nullptr;
    return layer == steps_[first].input ? input : maps[layer].get();
  };
  for (std::size_t i = first; i < end; ++i) {
    const Step& step = steps_[i];
    float* result = output;
    if (i + 1 < end) {
      maps[step.output] = host.scratch(count * size_of(step.output));
      result = maps[step.output].get();
    }
    step.operation.run(host, count, map_of(step.input), map_of(step.residual), result);
    for (const int layer : {step.input, step.residual}) {
      if (layer >= 0 && last_readers_[layer] <= step.output) maps[layer].reset();
    }
  }
}

void FrozenNetwork::run_unbatched(Host host, const float* image, float* output) const {
  if (first_batched_ == 0) {
    standardize(image, output);
    return;
  }
  const auto standardized = host.scratch(size_of(0));
  standardize(image, standardized.get());
  run(host, 0, first_batched_, 1, standardized.get(), output);
}

void FrozenNetwork::run_group(Host host, Index count, const float* images, float* features) const {
  const Index cut_size = size_of(first_batched_ == 0 ? 0 : steps_[first_batched_ - 1].output);
  Scratch<float> maps = host.scratch(count * cut_size);
  host.parallel_for(count, [&](Index i) { run_unbatched(host, images + i * size_of(0), &maps[i * cut_size]); });

  const MapShape& last = architecture_.layers.back().shape;
  if (first_batched_ < steps_.size()) {
    Scratch<float> results = host.scratch(count * last.size());
    run(host, first_batched_, steps_.size(), count, maps.get(), results.get());
    maps = std::move(results);
  }
  kernels::transpose(maps.get(), {count, last.rows * last.columns, last.channels}, features);
}

void FrozenNetwork::operator()(Host host, Index count, const float* images, float* features) const {
  const Index feature_count = architecture_.layers.back().shape.size();
  const Index groups = ceil_div(count, most_images_together);
  host.parallel_for(groups, [&](Index group) {
    const Index first = group * count / groups;
    const Index end = (group + 1) * count / groups;
    run_group(host, end - first, images + first * size_of(0), features + first * feature_count);
  });
}

}  // namespace sonoflow::nodes
