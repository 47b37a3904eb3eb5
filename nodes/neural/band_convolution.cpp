#include "nodes/neural/band_convolution.hpp"

#include <algorithm>

#include "nodes/kernels/product/matmul.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/neural/band_convolution.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

// As many sums as the registers hold.
constexpr int columns_together = lanes >= widest_vector ? 4 : 2;

/// The gradient of one tap's weights, summed over `bands` pairs of input and output bands.
HWY_FLATTEN void add_thin_tap_gradient(BandConvolution shape, Index bands, const float* input, const float* gradient,
                                       float* out) {
  const Index width = shape.width;
  for_each_block<4>(shape.output_channels, [=](Index row, auto rows) {
    for_each_block<columns_together>(shape.input_channels, [=](Index column, auto columns) {
      Vector sums[rows()][columns()];
      for (auto& line : sums) {
        for (Vector& sum : line) sum = zero();
      }
      for (Index band = 0; band < bands; ++band) {
        const float* x = input + (band * shape.input_channels + column) * width;
        const float* g = gradient + (band * shape.output_channels + row) * width;
        for (Index lane = 0; lane < width; lane += lanes) {
          for (int r = 0; r < rows(); ++r) {
            const Vector slope = AllLanes::load(g + r * width + lane);
            for (int c = 0; c < columns(); ++c) {
              sums[r][c] = hn::MulAdd(slope, AllLanes::load(x + c * width + lane), sums[r][c]);
            }
          }
        }
      }
      for (int r = 0; r < rows(); ++r) {
        for (int c = 0; c < columns(); ++c) {
          out[(row + r) * shape.taps * shape.input_channels + column + c] += total(sums[r][c]);
        }
      }
    });
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {
namespace {

/// With this many weights or more, a matrix product for each band gives their gradient faster than our own loop over
/// all bands. Measured on the layers of the bundled DCNNs.
constexpr Index least_weights_for_product = 2048;

/// The part of the weights and the input that one output band uses, leaving out the padding.
struct Window {
  Index first_weight, first_input, depth, first_output;
};

Window window_of(const BandConvolution& shape, Index band) {
  const Index start = band - shape.padding;
  const Index first = std::max<Index>(start, 0), end = std::min(start + shape.taps, shape.bands);
  return {(first - start) * shape.input_channels, first * shape.input_channels * shape.width,
          (end - first) * shape.input_channels, band * shape.output_channels * shape.width};
}

}  // namespace

void BandConvolution::apply(const float* weights, const float* input, float* output) const {
  const Index stride = taps * input_channels;
  for (Index band = 0; band < output_bands(); ++band) {
    const Window window = window_of(*this, band);
    const Matmul product{output_channels, width, window.depth};
    product.assign({weights + window.first_weight, stride}, {input + window.first_input, width},
                   output + window.first_output, width);
  }
}

void BandConvolution::add_weight_gradient(const float* input, const float* output_gradient,
                                          float* weight_gradient) const {
  if (weight_count() < least_weights_for_product) {
    for (Index tap = 0; tap < taps; ++tap) {
      const Index offset = tap - padding;
      const Index first = std::max<Index>(-offset, 0), end = std::min(output_bands(), bands - offset);
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_thin_tap_gradient)
      (*this, end - first, input + (first + offset) * input_channels * width,
       output_gradient + first * output_channels * width, weight_gradient + tap * input_channels);
    }
    return;
  }
  for (Index band = 0; band < output_bands(); ++band) {
    const Window window = window_of(*this, band);
    Matmul{output_channels, window.depth, width}.add({output_gradient + window.first_output, width},
                                                     transposed(input + window.first_input, width),
                                                     weight_gradient + window.first_weight, taps * input_channels);
  }
}

BandConvolution BandConvolution::adjoint(const float* weights, float* adjoint_weights) const {
  for (Index out = 0; out < output_channels; ++out) {
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index in = 0; in < input_channels; ++in) {
        adjoint_weights[(in * taps + taps - 1 - tap) * output_channels + out] = *weights++;
      }
    }
  }
  return {output_bands(), output_channels, input_channels, taps, taps - 1 - padding, width};
}

}  // namespace sonoflow::kernels
#endif
