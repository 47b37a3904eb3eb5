#include "nodes/neural/batch_normalization.hpp"

#include <algorithm>
#include <cmath>

namespace sonoflow::kernels {
namespace {

enum Weight : std::uint8_t { scale, shift, running_mean, running_variance };

constexpr double momentum = 0.1;  // a training batch's share in the stored statistics

}  // namespace

void BatchNormalization::add_weights(Setup& setup, Index features) {
  setup.add_weight("scale", {features});
  setup.add_weight("shift", {features});
  setup.add_weight("mean", {features}, SONO_STATE);
  setup.add_weight("variance", {features}, SONO_STATE);
}

void BatchNormalization::initialize(Weights weights, Index features) {
  std::fill_n(weights[scale], features, 1.0F);
  std::fill_n(weights[running_variance], features, 1.0F);
}

StoredNorm BatchNormalization::stored(Weights weights) {
  return {.scale = weights[scale],
          .shift = weights[shift],
          .mean = weights[running_mean],
          .variance = weights[running_variance]};
}

BatchNormalization::BatchNormalization(const Call& call, const Layout& layout, float* kept)
    : call_(call),
      layout_(layout),
      features_(layout.extents.size),
      parts_(ceil_div(layout.extents.outer, layout.rows_per_part)),
      mean_(kept),
      gain_(kept + features_),
      inverse_deviation_(kept + 2 * features_),
      sums_(call.zeros<double>(parts_ * 2 * features_)),
      correction_(call.zeros(2 * features_)) {}

BatchNormalization::Part BatchNormalization::part(Index number) const {
  const Index first_row = number * layout_.rows_per_part;
  Extents extents = layout_.extents;
  extents.outer = std::min(layout_.rows_per_part, extents.outer - first_row);
  return {.number = number, .offset = first_row * extents.size * extents.inner, .extents = extents};
}

const double* BatchNormalization::totals() const {
  const Index width = 2 * features_;
  for (Index later = 1; later < parts_; ++later) {
    for (Index i = 0; i < width; ++i) sums_[i] += sums_[later * width + i];
  }
  return sums_.get();
}

Affine BatchNormalization::affine() const { return {mean_, gain_, call_.weight(shift), layout_.relu}; }

void BatchNormalization::measure(const Part& rows) const {
  add_moments(layout_.values + rows.offset, rows.extents, sums_of(rows));
}

void BatchNormalization::settle(bool measured) const {
  float* means = call_.weight(running_mean);
  float* variances = call_.weight(running_variance);
  const double* sums = measured ? totals() : nullptr;
  const auto count = static_cast<double>(layout_.count);
  const double share = call_.calibration_batch() > 0 ? 1.0 / call_.calibration_batch() : momentum;
  for (Index i = 0; i < features_; ++i) {
    double mean = means[i];
    double variance = variances[i];
    if (sums != nullptr) {
      mean = sums[i] / count;
      variance = std::max(sums[features_ + i] / count - mean * mean, 0.0);
      means[i] = static_cast<float>((1 - share) * means[i] + share * mean);
      // The stored variance is the unbiased one.
      variances[i] =
          static_cast<float>((1 - share) * variances[i] + share * variance * count / std::max(count - 1, 1.0));
    }
    mean_[i] = static_cast<float>(mean);
    inverse_deviation_[i] = static_cast<float>(1 / std::sqrt(variance + batch_norm_epsilon));
    gain_[i] = inverse_deviation_[i] * call_.weight(scale)[i];
  }
}

void BatchNormalization::apply(const Part& rows, float* out) const {
  apply_affine(affine(), layout_.values + rows.offset, rows.extents, out);
}

void BatchNormalization::observe_gradient(const Part& rows, const float* gradient) const {
  add_gradient_sums(affine(), layout_.values + rows.offset, gradient, rows.extents, sums_of(rows));
}

void BatchNormalization::settle_gradient() const {
  const double* sums = totals();
  const auto count = static_cast<double>(layout_.count);
  for (Index i = 0; i < features_; ++i) {
    const double scale_gradient = sums[features_ + i] * inverse_deviation_[i];
    if (call_.weight_gradient(scale) != nullptr) {
      call_.weight_gradient(scale)[i] += static_cast<float>(scale_gradient);
      call_.weight_gradient(shift)[i] += static_cast<float>(sums[i]);
    }
    if (call_.training()) {
      correction_[i] = static_cast<float>(-gain_[i] * inverse_deviation_[i] * scale_gradient / count);
      correction_[features_ + i] = static_cast<float>(-gain_[i] * sums[i] / count);
    }
  }
}

void BatchNormalization::finish_gradient(const Part& rows, const float* gradient, float* out) const {
  kernels::finish_gradient(affine(), correction_.get(), &correction_[features_], layout_.values + rows.offset, gradient,
                           rows.extents, out);
}

}  // namespace sonoflow::kernels
