#include "engine/runtime/blocks.hpp"

#include <algorithm>

namespace sonoflow {
namespace {

// A block's tensors should stay near the cache, but be enough work for a batched node.
constexpr Index block_bytes = Index{8} << 20, least_steps = 32;
constexpr Index longest_reach = Index{1} << 24;  // samples

}  // namespace

Blocks::Blocks(const Network& network, Slot output) : network_(&network), output_(output) {
  if (network.spec({}).has_fixed_size()) return;
  std::vector<Locality> in_samples(network.size());
  in_samples[0].hop = 1;
  for (int node = 1; node <= output.node; ++node) {
    if (!network[node].instance) continue;
    const Locality own = network[node].locality;
    Locality& total = in_samples[node];
    for (const Slot slot : network[node].inputs) {
      const Locality input = in_samples[slot.node];
      const Index longest = longest_reach / input.hop;
      if (own.hop < 1 || std::max({own.hop, own.before, own.after}) > longest || std::min(own.before, own.after) < 0 ||
          (total.hop != 0 && total.hop != own.hop * input.hop) ||
          std::ranges::any_of(network[node].outputs, &Spec::has_fixed_size)) {
        blocker = node;
        return;
      }
      total = {own.hop * input.hop, std::max(total.before, input.before + own.before * input.hop),
               std::max(total.after, input.after + own.after * input.hop)};
    }
  }
  hop_ = in_samples[output.node].hop;
  before_ = ceil_div(in_samples[output.node].before, hop_) * hop_;
  after_ = in_samples[output.node].after;
  block_steps_ = std::max(std::min(least_steps, longest_reach / hop_), 8 * ceil_div(before_ + after_, hop_));
  block_steps_ *= std::max<Index>(block_bytes / network.footprint(block_steps_ * hop_ + after_), 1);
}

Index Blocks::count(Index samples) const { return hop_ == 0 ? 1 : std::max<Index>(samples / (block_steps_ * hop_), 1); }

Index Blocks::steps(Index samples) const { return network_->lengths(samples)[output_.node]; }

Block Blocks::at(Index index, Index samples) const {
  const bool last = index + 1 == count(samples);  // it takes the rest, so no block is short
  const Index first_step = index * block_steps_, first = std::max<Index>(first_step * hop_ - before_, 0);
  const Index end = last ? samples : (first_step + block_steps_) * hop_ + after_;
  return {first, end - first, first_step - first / hop_, first_step, last ? steps(samples) - first_step : block_steps_};
}

Batch Blocks::crop(const Block& block, const Batch& output) const {
  const Spec& spec = network_->spec(output_);
  const auto axis = static_cast<int>(std::ranges::find(spec.axes, any_length, &Axis::size) - spec.axes.begin());
  const auto [outer, steps, inner] = output.all().around(axis);
  if (steps < block.skipped_steps + block.step_count)
    throw Error("a node's lengths do not follow the hop that it declares");
  const Batch kept(spec, block.step_count, 1);
  for (Index row = 0; row < outer; ++row) {
    std::copy_n(&output.all()[(row * steps + block.skipped_steps) * inner], block.step_count * inner,
                &kept.all()[row * block.step_count * inner]);
  }
  return kept;
}

}  // namespace sonoflow
