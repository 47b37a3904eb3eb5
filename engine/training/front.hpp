// The frozen front: the nodes before any that learns, is fitted or is random. Their results serve
// every epoch and fold from memory, from the cache, or by being computed again, with the same bits.
#pragma once

#include "common/posterior.hpp"

#include "engine/runtime/pass.hpp"
#include "engine/storage/cache.hpp"
#include "engine/training/corpus.hpp"

namespace sonoflow {

class Front {
 public:
  /// Works out, for every clip, what the `routes` need supplied. `weights` are the starting ones.
  Front(const Corpus& corpus, const std::vector<const Route*>& routes, const NetworkWeights& weights, Cache& cache,
        Index memory_bytes);

  /// A pass over these clips, supplied and ready to run. `route` is one of the constructor's.
  Pass begin(const Route& route, const NetworkWeights& weights, std::span<const int> clips,
             std::uint64_t random_key = 0, std::span<const float> class_weights = {}) const;

  /// For each of the route's targets, the probabilities that it gives one file of the data set.
  std::vector<Probabilities> predict(const Route& route, const NetworkWeights& weights, int row) const;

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

  const Corpus* corpus_;
  NetworkWeights weights_;
  Cache* cache_;
  std::map<Slot, Product> products_;
};

}  // namespace sonoflow
