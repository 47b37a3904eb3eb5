#include "nodes/cnn/frozen_network.hpp"

#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {

FrozenNetwork::FrozenNetwork(const Setup& setup, Architecture architecture, bool bf16)
    : architecture_(std::move(architecture)), last_readers_(architecture_.layers.size()) {
  const std::vector<Layer>& layers = architecture_.layers;
  const int count = static_cast<int>(layers.size());
  for (int i = 1; i < count; ++i) {
    last_readers_[layers[i].input] = i;
    if (layers[i].residual >= 0) last_readers_[layers[i].residual] = i;
  }
  std::vector<int> heads;
  for (int i = 1; i < count; i = steps_.back().output + 1) {
    const bool pool = last_readers_[i] == i + 1 && can_absorb(layers[i], layers[layers[i].input].shape, layers[i + 1]);
    steps_.push_back({{}, layers[i].input, layers[i].residual, pool ? i + 1 : i});
    heads.push_back(i);
  }
  // The last layers have the most weights to lay out, so they go first.
  setup.parallel_for(std::ssize(steps_), [&](Index from_end) {
    const std::size_t i = steps_.size() - 1 - from_end;
    steps_[i].operation =
        make_operation(setup, layers[heads[i]], layers[steps_[i].input].shape, steps_[i].output != heads[i], bf16);
  });

  int reach = 0;  // the last layer that reads anything from before the previous step's output
  for (std::size_t i = 0; i <= steps_.size(); ++i) {
    if (i == steps_.size() || (steps_[i].input == heads[i] - 1 && reach < heads[i])) first_batched_ = i;
    if (i == steps_.size() || steps_[i].operation.wants_batch) break;
    reach = std::max(reach, last_readers_[heads[i] - 1]);
  }
}

void FrozenNetwork::standardize(const float* image, float* out) const {
  const Index pixels = size_of(0) / 3;
  for (Index colour = 0; colour < 3; ++colour) {
    const auto mean = static_cast<float>(architecture_.mean[colour]),
               gain = static_cast<float>(1 / architecture_.deviation[colour]);
    const Index channel = architecture_.bgr ? 2 - colour : colour;
    for (Index i = 0; i < pixels; ++i) out[3 * i + channel] = (image[colour * pixels + i] - mean) * gain;
  }
}

void FrozenNetwork::run(Host host, std::size_t first, std::size_t end, Index count, const float* input,
                        float* output) const {
  std::vector<std::shared_ptr<float[]>> maps(architecture_.layers.size());
  const auto map = [&](int layer) -> const float* {
    return layer < 0 ? nullptr : layer == steps_[first].input ? input : maps[layer].get();
  };
  for (std::size_t i = first; i < end; ++i) {
    const Step& step = steps_[i];
    if (i + 1 < end) maps[step.output] = host.scratch(count * size_of(step.output));
    step.operation.run(host, count, map(step.input), map(step.residual),
                       i + 1 < end ? maps[step.output].get() : output);
    for (const int layer : {step.input, step.residual}) {
      if (layer >= 0 && last_readers_[layer] <= step.output) maps[layer].reset();
    }
  }
}

void FrozenNetwork::operator()(Host host, Index count, const float* images, float* features) const {
  constexpr Index most_together = 32;
  const MapShape& last = architecture_.layers.back().shape;
  const Index middle_size = size_of(first_batched_ == 0 ? 0 : steps_[first_batched_ - 1].output);
  const Index groups = ceil_div(count, most_together);
  host.parallel_for(groups, [&](Index group) {
    const Index first = group * count / groups, size = (group + 1) * count / groups - first;
    const auto middle = host.scratch(size * middle_size), result = host.scratch(size * last.size());
    host.parallel_for(size, [&](Index i) {
      const auto image = host.scratch(size_of(0));
      standardize(images + (first + i) * size_of(0), first_batched_ == 0 ? &middle[i * middle_size] : image.get());
      run(host, 0, first_batched_, 1, image.get(), &middle[i * middle_size]);
    });
    run(host, first_batched_, steps_.size(), size, middle.get(), result.get());
    kernels::transpose(first_batched_ == steps_.size() ? middle.get() : result.get(),
                       {size, last.rows * last.columns, last.channels}, features + first * last.size());
  });
}

}  // namespace sonoflow::nodes
