#include "nodes/neural/batch_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace sonoflow::kernels {
namespace {

enum Weight : std::uint8_t { scale, shift, running_mean, running_variance };

constexpr double epsilon = 1e-5;
constexpr double momentum = 0.1;

}  // namespace

void BatchStatistics::add_weights(Setup& setup, Index features) {
  setup.add_weight("scale", {features});
  setup.add_weight("shift", {features});
  setup.add_weight("mean", {features}, SONO_STATE);
  setup.add_weight("variance", {features}, SONO_STATE);
}

void BatchStatistics::initialize(Weights weights, Index features) {
  std::fill_n(weights[scale], features, 1.0F);
  std::fill_n(weights[running_variance], features, 1.0F);
}

BatchStatistics::BatchStatistics(const Call& call, Index features, Index count, Index pieces, bool relu, float* kept)
    : call_(call),
      features_(features),
      pieces_(pieces),
      count_(static_cast<double>(count)),
      relu_(relu),
      mean_(kept),
      gain_(kept + features),
      inverse_deviation_(kept + 2 * features),
      sums_(call.zeros<double>(pieces * 2 * features)),
      correction_(call.zeros(2 * features)) {}

const double* BatchStatistics::totals() const {
  const Index width = 2 * features_;
  for (Index piece = 1; piece < pieces_; ++piece) {
    for (Index i = 0; i < width; ++i) sums_[i] += sums_[piece * width + i];
  }
  return sums_.get();
}

Affine BatchStatistics::affine() const { return {mean_, gain_, call_.weight(shift), relu_}; }

void BatchStatistics::observe(Index piece, const float* x, Extents extents) const {
  add_moments(x, extents, &sums_[piece * 2 * features_]);
}

void BatchStatistics::settle() const {
  float* means = call_.weight(running_mean);
  float* variances = call_.weight(running_variance);
  const double* sums = measures() ? totals() : nullptr;
  const double share = call_.calibration_batch() > 0 ? 1.0 / call_.calibration_batch() : momentum;
  for (Index i = 0; i < features_; ++i) {
    double mean = means[i], variance = variances[i];
    if (sums != nullptr) {
      mean = sums[i] / count_;
      variance = std::max(sums[features_ + i] / count_ - mean * mean, 0.0);
      means[i] = static_cast<float>((1 - share) * means[i] + share * mean);
      variances[i] =
          static_cast<float>((1 - share) * variances[i] + share * variance * count_ / std::max(count_ - 1, 1.0));
    }
    mean_[i] = static_cast<float>(mean);
    inverse_deviation_[i] = static_cast<float>(1 / std::sqrt(variance + epsilon));
    gain_[i] = inverse_deviation_[i] * call_.weight(scale)[i];
  }
}

void BatchStatistics::apply(const float* x, Extents extents, float* y) const { apply_affine(affine(), x, extents, y); }

void BatchStatistics::observe_gradient(Index piece, const float* x, float* gradient, Extents extents) const {
  add_gradient_sums(affine(), x, gradient, extents, &sums_[piece * 2 * features_]);
}

void BatchStatistics::settle_gradient() const {
  const double* sums = totals();
  for (Index i = 0; i < features_; ++i) {
    const double scale_gradient = sums[features_ + i] * inverse_deviation_[i];
    if (call_.weight_gradient(scale) != nullptr) {
      call_.weight_gradient(scale)[i] += static_cast<float>(scale_gradient);
      call_.weight_gradient(shift)[i] += static_cast<float>(sums[i]);
    }
    if (call_.training()) {
      correction_[i] = static_cast<float>(-gain_[i] * inverse_deviation_[i] * scale_gradient / count_);
      correction_[features_ + i] = static_cast<float>(-gain_[i] * sums[i] / count_);
    }
  }
}

void BatchStatistics::finish_gradient(const float* x, float* gradient, Extents extents) const {
  kernels::finish_gradient(gain_, {mean_, correction_.get(), &correction_[features_]}, x, gradient, extents);
}

}  // namespace sonoflow::kernels
