#include "engine/training/feature_cache.hpp"

#include <chrono>
#include <numeric>

#include "engine/runtime/answers.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/platform.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {
namespace {

/// What is computed faster than this is not worth a place on disk.
constexpr double cache_bytes_per_second = 1e9;

/// For each node, a digest of its plugin's build, settings, weights and inputs.
std::vector<std::string> node_keys(const Network& network, const NetworkWeights& weights) {
  std::map<fs::path, std::string> builds;
  std::vector<std::string> keys;
  for (int node = 0; node < network.size(); ++node) {
    const GraphNode& described = network.graph().nodes[node];
    std::string& build = builds[described.type->library];
    if (build.empty()) build = described.type->build();
    std::string text = fmt::format("{}\n{}\n{}\n{}", platform::instruction_set(), build, described.type->name,
                                   to_toml(described.type->declared(), described.settings));
    text += network[node].file_digests();
    for (const Spec& spec : network[node].outputs) text += message(spec, spec.sample_rate);
    for (const Slot input : network[node].inputs) text += fmt::format("{}:{}\n", keys[input.node], input.port);
    for (std::size_t i = 0; i < weights[node].size(); ++i)
      text += digest(bytes_of(weights[node][i].get(), network[node].weights[i].size));
    keys.push_back(digest(text));
  }
  return keys;
}

/// The clip set's clips by file and then by time, since a compressed file is slow to read backwards.
std::vector<int> reading_order(const ClipSet& clip_set) {
  std::vector<int> order(clip_set.clips.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int clip) {
    const Recording& recording = clip_set.recordings[clip_set.clips[clip].row];
    return std::pair(std::string_view(recording.path),
                     recording.offset + recording.clip_start(clip_set.clips[clip].index));
  });
  return order;
}

}  // namespace

FeatureCache::FeatureCache(const ClipSet& clip_set, const std::vector<const ExecutionPlan*>& executions,
                           const NetworkWeights& weights, DiskCache& cache, Index memory_bytes)
    : clip_set_(&clip_set), cache_(&cache) {
  const Network& network = clip_set.network;
  const std::vector<std::string> keys = node_keys(network, weights);
  std::vector<Slot> slots;
  for (const ExecutionPlan* execution : executions) {
    for (const Slot slot : execution->supplied) {
      const GraphNode& node = clip_set.graph.nodes[slot.node];
      if (!network.spec(slot).has_fixed_size()) {
        throw UsageError(fmt::format(
            "{}: training needs clips of one length, but {} gives {}; set the reader's clip to seconds or \"auto\", "
            "and its fill to \"repeat\" or \"zeros\"",
            node.origin, node.title(), message(network.spec(slot))));
      }
      const Product product{fmt::format("{}:{}", keys[slot.node], slot.port), network.spec(slot).size(), {}};
      if (products_.emplace(slot, product).second) slots.push_back(slot);
    }
  }
  weights_ = ExecutionPlan(network, slots, NodeSet(network.size(), true)).bind(weights);
  std::ranges::stable_sort(slots, {}, [&](Slot slot) { return products_[slot].size; });
  for (const Slot slot : slots) {
    const Index bytes = products_[slot].size * Index{sizeof(float)};
    products_[slot].resident.resize(std::min(memory_bytes / bytes, std::ssize(clip_set.clips)));
    memory_bytes -= bytes * std::ssize(products_[slot].resident);
  }

  notify::Progress progress("features", std::ssize(clip_set.clips), "clips");
  const std::vector<int> order = reading_order(clip_set);
  parallel_for(std::ssize(order), [&](Index i) {
    const int clip = order[i];
    for (const auto& [slot, values] : fetch(clip, slots, true)) {
      std::vector<Buffer>& resident = products_.at(slot).resident;
      if (clip < std::ssize(resident)) resident[clip] = values;
    }
    progress.advance();
  });
}

std::string FeatureCache::cache_key(int clip, const Product& product) const {
  const Clip& place = clip_set_->clips[clip];
  return digest(
      fmt::format("{}\n{}\n{}\n{}", numerics_revision, product.key, clip_set_->file_versions[place.row], place.index));
}

Buffer FeatureCache::look_up(int clip, Slot slot) const {
  const auto found = products_.find(slot);
  if (found == products_.end()) return nullptr;
  const Product& product = found->second;
  if (clip < std::ssize(product.resident) && product.resident[clip]) return product.resident[clip];
  return cache_->load(cache_key(clip, product), product.size);
}

FeatureCache::Values FeatureCache::fetch(int clip, const std::vector<Slot>& slots, bool store) const {
  const Network& network = clip_set_->network;
  Values values;
  std::vector<Slot> missing;
  for (const Slot slot : slots) {
    values[slot] = look_up(clip, slot);
    if (!values[slot]) missing.push_back(slot);
  }
  if (missing.empty()) return values;

  // Start from the nearest results at hand. A node with several outputs is simply run.
  const auto start = std::chrono::steady_clock::now();
  NodeSet computed(network.size(), true);
  for (const auto& [slot, buffer] : values) computed[slot.node] = !buffer || network[slot.node].outputs.size() > 1;
  const ExecutionPlan execution(network, missing, computed);
  const Recording& recording = clip_set_->recordings[clip_set_->clips[clip].row];
  const auto read = [&] {
    const profile::Span span(clip_set_->graph.nodes[0].name);
    return clip_set_->reader.read(recording, clip_set_->clips[clip].index);
  };
  const auto supply = [&](Pass& pass) {
    for (const Slot slot : execution.supplied) {
      const bool at_hand = values.contains(slot) && values[slot];
      pass.supply(slot, at_hand ? Batch(network.spec(slot), {values[slot]}) : read());
    }
  };
  Pass pass(execution, weights_);
  try {
    supply(pass);
    pass.forward();
    if (std::ranges::any_of(missing, [&](Slot slot) { return holds_nan(pass.value(slot)); })) {
      Pass again(execution, weights_);
      supply(again);
      throw Error(again.trace_nan(NodeSet(network.size(), true)) + ", so nothing can be learned from it");
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", recording.path, error.what()));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  for (const Slot slot : missing) {
    const Product& product = products_.at(slot);
    values[slot] = pass.value(slot).buffer();
    if (store && seconds * cache_bytes_per_second > static_cast<double>(product.size * sizeof(float))) {
      cache_->store(cache_key(clip, product), values[slot].get(), product.size);
    }
  }
  return values;
}

Pass FeatureCache::begin(const ExecutionPlan& execution, const BoundWeights& weights, std::span<const int> clips,
                         std::uint64_t random_key, std::span<const float> class_weights) const {
  std::vector<Values> values(clips.size());
  parallel_for(std::ssize(clips), [&](Index i) { values[i] = fetch(clips[i], execution.supplied, false); });
  Pass pass(execution, weights, clip_set_->targets(clips, class_weights), random_key);
  for (const Slot slot : execution.supplied) {
    std::vector<Buffer> buffers(clips.size());
    std::ranges::transform(values, buffers.begin(), [&](Values& clip) { return clip[slot]; });
    pass.supply(slot, {clip_set_->network.spec(slot), std::move(buffers)});
  }
  return pass;
}

std::vector<Probabilities> FeatureCache::predict(const ExecutionPlan& execution, const BoundWeights& weights,
                                                 int row) const {
  std::vector<Posterior> posteriors(execution.outputs.size());
  for (const int clip : clip_set_->clips_of({row})) {
    Pass pass = begin(execution, weights, {&clip, 1});
    try {
      pass.forward();
      for (std::size_t i = 0; i < posteriors.size(); ++i)
        add_answer(posteriors[i], clip_set_->graph, clip_set_->network.spec(execution.outputs[i]),
                   pass.value(execution.outputs[i]).contiguous().all());
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", clip_set_->recordings[row].path, error.what()));
    }
  }
  std::vector<Probabilities> means(posteriors.size());
  std::ranges::transform(posteriors, means.begin(), &Posterior::mean);
  return means;
}

}  // namespace sonoflow
