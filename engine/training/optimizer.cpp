#include "engine/training/optimizer.hpp"

#include <cmath>
#include <numeric>

#include "engine/runtime/vector_math.hpp"

namespace sonoflow {

Optimizer::Optimizer(const Network& network, const NetworkWeights& weights, const NodeSet& learning, const Stage& stage)
    : network_(&network),
      adam_(stage.optimizer != "rmsprop"),
      clip_norm_(stage.clip_norm),
      weights_(weights),
      gradients_(network.size()) {
  for (int node = 0; node < network.size(); ++node) {
    const auto rate_scale = static_cast<float>(network.graph().nodes[node].learning_rate_scale);
    for (std::size_t i = 0; learning[node] && i < weights[node].size(); ++i) {
      const WeightInfo& info = network[node].weights[i];
      const Buffer& gradient = gradients_[node].emplace_back(info.kind == SONO_STATE ? nullptr : make_zeros(info.size));
      const auto decay =
          static_cast<float>(stage.optimizer == "adamw" && info.shape.size() > 1 ? stage.weight_decay : 0);
      for (Index first = 0; gradient && first < info.size; first += chunk_size) {
        const Index count = std::min(chunk_size, info.size - first);
        chunks_.push_back({&weights[node][i][first], &gradient[first], size_, count, decay, rate_scale});
        size_ += ceil_div(count, 16) * 16;
      }
    }
  }
  moments_ = make_zeros(2 * size_);
  if (!adam_) std::fill_n(&moments_[size_], size_, 1.0F);
}

bool Optimizer::step(double rate) {
  std::vector<double> squares(chunks_.size());
  parallel_for(std::ssize(chunks_),
               [&](Index i) { squares[i] = sum_of_squares(chunks_[i].gradient, chunks_[i].count); });
  const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  if (!std::isfinite(norm)) return false;

  const auto scale = static_cast<float>(clip_norm_ > 0 && norm > clip_norm_ ? clip_norm_ / norm : 1);
  AdaptiveStep update{scale, 0, 0.9F, static_cast<float>(rate), 1e-10F, 0};
  if (adam_) {
    ++steps;
    const double correction = std::sqrt(1 - std::pow(0.999, steps));
    update = {scale,  0.9F,
              0.999F, static_cast<float>(rate * correction / (1 - std::pow(0.9, steps))),
              0,      static_cast<float>(1e-8 * correction)};
  }
  parallel_for(std::ssize(chunks_), [&](Index i) {
    const Chunk& chunk = chunks_[i];
    const float kept = 1 - static_cast<float>(rate) * chunk.rate_scale * chunk.decay;
    for (float& weight : std::span(chunk.weight, chunk.decay > 0 ? chunk.count : 0)) weight *= kept;
    AdaptiveStep own = update;
    own.rate *= chunk.rate_scale;
    own.apply(chunk.gradient, &moments_[chunk.first_moment], &moments_[size_ + chunk.first_moment], chunk.weight,
              chunk.count);
  });
  for (int node = 0; node < network_->size(); ++node) {
    const auto& instance = (*network_)[node].instance;
    if (!instance || gradients_[node].empty()) continue;
    network_->blame(node, [&] { instance->call(&sono_node_type::constrain, pointers_to(weights_[node]).data()); });
  }
  return true;
}

}  // namespace sonoflow
