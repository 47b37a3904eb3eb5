// The frozen front: the nodes before any that learns, is fitted or is random. Their results serve
// every epoch and fold from memory, from the cache, or by being computed again, with the same bits.
#pragma once

#include "common/posterior.hpp"
#include "engine/runtime/pass.hpp"
#include "engine/storage/disk_cache.hpp"
#include "engine/training/clip_set.hpp"

namespace sonoflow {

class FeatureCache {
 public:
  /// Works out, for every clip, what the `executions` need supplied. `weights` are the starting ones.
  FeatureCache(const ClipSet& clip_set, const std::vector<const ExecutionPlan*>& executions,
               const NetworkWeights& weights, DiskCache& cache, Index memory_bytes);

  /// A pass over these clips, supplied and ready to run. `execution` is one of the constructor's.
  Pass begin(const ExecutionPlan& execution, const BoundWeights& weights, std::span<const int> clips,
             std::uint64_t random_key = 0, std::span<const float> class_weights = {}) const;

  /// For each of the plan's outputs, the probabilities that it gives one file of the data set.
  std::vector<Probabilities> predict(const ExecutionPlan& execution, const BoundWeights& weights, int row) const;

 private:
  struct Product {
    std::string key;               // of all but the clip that determines it
    Index size = 0;                // values in one clip
    std::vector<Buffer> resident;  // for the first clips, as many as fit in memory
  };
  using Values = std::map<Slot, Buffer>;

  Values fetch(int clip, const std::vector<Slot>& slots, bool store) const;
  Buffer look_up(int clip, Slot slot) const;
  std::string cache_key(int clip, const Product& product) const;

  const ClipSet* clip_set_;
  BoundWeights weights_;
  DiskCache* cache_;
  std::map<Slot, Product> products_;
};

}  // namespace sonoflow
