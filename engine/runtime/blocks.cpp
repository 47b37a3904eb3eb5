#include "engine/runtime/blocks.hpp"

#include <algorithm>
#include <numeric>

#include "engine/plugins/gate.hpp"

namespace sonoflow {
namespace {

// A block's tensors should stay near the cache, but be enough work for a batched node.
constexpr Index block_bytes = Index{8} << 20, least_steps = 32;
constexpr Index least_kept_per_context = 8;      // so that little is computed twice
constexpr Index longest_reach = Index{1} << 24;  // samples

Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

}  // namespace

Blocks::Blocks(const Network& network, const std::vector<Slot>& outputs) : network_(&network), reach_(network.size()) {
  if (network.spec({}).has_fixed_size()) return;
  reach_[0].hop = 1;
  for (int node = 1; node < network.size(); ++node) {
    if (network[node].instance && !find_reach(node)) {
      blocker = node;
      return;
    }
  }
  Index common_hop = 1;  // blocks start where a step of every output does
  Index longest_hop = 1;
  for (const Slot output : outputs) {
    const Locality& reach = reach_[output.node];
    common_hop = std::lcm(common_hop, reach.hop);
    if (common_hop > longest_reach) {
      blocker = output.node;
      return;
    }
    longest_hop = std::max(longest_hop, reach.hop);
    before_ = std::max(before_, reach.before);
    after_ = std::max(after_, reach.after);
  }
  before_ = round_up(before_, common_hop);
  const Index for_batches = std::min(least_steps, longest_reach / longest_hop) * longest_hop;
  const Index for_context = least_kept_per_context * round_up(before_ + after_, longest_hop);
  kept_ = round_up(std::max(for_batches, for_context), common_hop);
  kept_ *= std::max<Index>(block_bytes / network.footprint(kept_ + after_), 1);
}

bool Blocks::find_reach(int node) {
  const NetworkNode& prepared = (*network_)[node];
  if (drops_clips(prepared.instance->type())) return false;  // it judges the whole clip
  // A node's state stands for all the steps before.
  const Locality own = prepared.state_bytes > 0 ? Locality{.hop = 1} : prepared.locality;
  if (own.hop < 1 || std::min(own.before, own.after) < 0) return false;
  if (std::ranges::any_of(prepared.outputs, &Spec::has_fixed_size)) return false;

  Locality& total = reach_[node];
  for (const Slot slot : prepared.inputs) {
    const Locality input = reach_[slot.node];
    if (std::max({own.hop, own.before, own.after}) > longest_reach / input.hop) return false;
    if (total.hop != 0 && total.hop != own.hop * input.hop) return false;
    total = {.hop = own.hop * input.hop,
             .before = std::max(total.before, input.before + own.before * input.hop),
             .after = std::max(total.after, input.after + own.after * input.hop)};
  }
  return true;
}

Index Blocks::count(Index samples) const { return kept_ == 0 ? 1 : std::max<Index>(samples / kept_, 1); }

Block Blocks::at(Index index, Index samples) const {
  const bool is_last = index + 1 == count(samples);  // it takes the rest, so no block is short
  const Index first_kept = index * kept_;
  return {.first = std::max<Index>(first_kept - before_, 0),
          .end = is_last ? samples : first_kept + kept_ + after_,
          .first_kept = first_kept,
          .is_last = is_last};
}

Batch Blocks::crop(const Block& block, Slot slot, const Batch& output, Index file_steps) const {
  const Spec& spec = network_->spec(slot);
  const auto axis = static_cast<int>(std::ranges::find(spec.axes, any_length, &Axis::size) - spec.axes.begin());
  const Index hop = reach_[slot.node].hop;
  const Index skipped = (block.first_kept - block.first) / hop;
  const Index steps = block.is_last ? file_steps - first_step(block, slot.node) : kept_ / hop;
  if (output.all().dim(axis) < skipped + steps) throw Error("a node's lengths do not follow the hop that it declares");
  Batch kept(spec, steps, 1);
  copy_steps(axis, output.all(), skipped, kept.all(), 0, steps);
  return kept;
}

void copy_steps(int axis, const Tensor& from, Index first_from, const Tensor& to, Index first_to, Index count) {
  const auto [rows, from_steps, step_size] = from.around(axis);
  const Index to_steps = to.dim(axis);
  for (Index row = 0; row < rows; ++row) {
    std::copy_n(&from[(row * from_steps + first_from) * step_size], count * step_size,
                &to[(row * to_steps + first_to) * step_size]);
  }
}

}  // namespace sonoflow
