#include "nodes/signal/wavelet_transform.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::kernels {
namespace {

constexpr double pi = std::numbers::pi;
constexpr Index reach = 8;  // grid points on each side that interpolate a value

/// The integral, from the left up to x, of a windowed sinc that reaches `reach` points.
double interpolation_step(double x) {
  constexpr Index fineness = 512, count = 2 * reach * fineness;
  static const std::vector<double> table = [] {
    std::vector<double> sums(count + 2);
    for (Index i = 0; i < count; ++i) {
      const double at = (static_cast<double>(i) + 0.5) / fineness - reach, edge = at / reach;
      sums[i + 1] = sums[i] + std::sin(pi * at) / (pi * at) * std::exp(10 * (std::sqrt(1 - edge * edge) - 1));
    }
    sums.back() = sums[count];
    for (double& sum : sums) sum /= sums.back();
    return sums;
  }();
  const double position = std::clamp<double>((x + reach) * fineness, 0, count);
  const auto below = static_cast<Index>(position);
  return std::lerp(table[below], table[below + 1], position - static_cast<double>(below));
}

}  // namespace

WaveletTransform::WaveletTransform(Host host, const Wavelet& wavelet, const std::vector<double>& scales, Index length,
                                   Index columns)
    : length_(length), columns_(columns), fft_(length), twiddles_(length), scales_(scales.size()) {
  const double bin_step = pi / static_cast<double>(length);
  for (Index k = 0; k < length; ++k) twiddles_[k] = std::polar(1.0, -bin_step * static_cast<double>(k) / 2);
  std::vector<Index> sizes(scales.size());
  host.parallel_for(std::ssize(scales), [&](Index i) {
    const double step = scales[i] * bin_step;
    Scale& scale = scales_[i];
    scale.first_bin = std::min(static_cast<Index>(wavelet.low / step) + 1, length - 1);
    const Index end = std::clamp(static_cast<Index>(wavelet.high / step) + 1, scale.first_bin + 1, length);
    for (Index k = scale.first_bin; k < end; ++k) {
      scale.response.push_back(
          static_cast<float>(wavelet.response(step * static_cast<double>(k)) / static_cast<double>(2 * length)));
    }
    // Narrow bands cost little, and one that Nyquist cuts off has a sharp edge.
    const bool plain = std::ssize(scale.response) > 4096 && wavelet.response(scales[i] * pi) < 0.02;
    sizes[i] = quick_fft_size(
        static_cast<Index>(static_cast<double>(scale.response.size()) * (plain ? wavelet.oversampling : 2.5)));
  });
  if (columns == 0) return;
  std::vector<Index> distinct;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    scales_[i].grid = std::ranges::find(distinct, sizes[i]) - distinct.begin();
    if (scales_[i].grid == distinct.size()) distinct.push_back(sizes[i]);
  }
  for (const Index size : distinct) grids_.push_back(make_grid(size));
}

WaveletTransform::Grid WaveletTransform::make_grid(Index size) const {
  Grid grid{size, Spectrum(size, false), {}, {}};
  // Sample t covers [t, t + 1), and grid point m lies at m * spacing. The power is even about 0 and N.
  const double spacing = 2 * static_cast<double>(length_) / static_cast<double>(size);
  const double width = static_cast<double>(length_) / static_cast<double>(columns_);
  const auto share_before = [&](double edge, Index point) {
    const auto integral = [&](double to) { return interpolation_step(to / spacing - static_cast<double>(point)); };
    // From an integral to the sum over whole samples (Euler-Maclaurin); the edge's own sample is split.
    const auto sum = [&](double to) { return (26 * integral(to) - integral(to - 1) - integral(to + 1)) / 24; };
    return std::lerp(sum(std::floor(edge)), sum(std::floor(edge) + 1), edge - std::floor(edge));
  };
  for (Index column = 0; column < columns_; ++column) {
    const double start = static_cast<double>(column) * width, end = start + width;
    const Index first = static_cast<Index>(std::floor((start - 2) / spacing)) - reach + 1;
    const Index last = static_cast<Index>(std::floor((end + 2) / spacing)) + reach;
    const auto mirrored = [&](Index point) { return std::min(std::abs(point), size - std::abs(point)); };
    Index lowest = size, highest = 0;
    for (Index point = first; point <= last; ++point) {
      lowest = std::min(lowest, mirrored(point));
      highest = std::max(highest, mirrored(point));
    }
    const Band& band = grid.columns.emplace_back(lowest, highest - lowest + 1, std::ssize(grid.weights));
    grid.weights.resize(band.first_weight + band.size);
    for (Index point = first; point <= last; ++point) {
      const double position = static_cast<double>(point) * spacing, margin = reach * spacing + 2;
      const bool inside = position > start + margin && position < end - margin;
      const double share = inside ? 1 : share_before(end, point) - share_before(start, point);
      grid.weights[band.first_weight + mirrored(point) - lowest] += static_cast<float>(share * spacing / width);
    }
  }
  return grid;
}

/// By Makhoul's method: even samples, then odd ones backwards.
void WaveletTransform::cosine_transform(Host host, const float* samples, float* out) const {
  const auto in = host.scratch(2 * length_), spectrum = host.scratch(2 * length_);
  // No wavelet sees the mean, but a large one would add rounding error to every bin.
  const auto mean = static_cast<float>(std::reduce(samples, samples + length_, 0.0) / static_cast<double>(length_));
  for (Index t = 0; t < length_; ++t) {
    const Index at = t % 2 == 0 ? t / 2 : length_ - 1 - t / 2;
    in[2 * at] = samples[t] - mean;
    in[2 * at + 1] = 0;
  }
  fft_(in.get(), spectrum.get());
  for (Index k = 0; k < length_; ++k)
    out[k] = 2 * (twiddles_[k].real() * spectrum[2 * k] - twiddles_[k].imag() * spectrum[2 * k + 1]);
}

void WaveletTransform::pool(Host host, const Scale& scale, const float* spectrum, float* out) const {
  const Grid& grid = grids_[scale.grid];
  const Index bins = std::ssize(scale.response);
  const auto band = host.scratch(grid.size), scratch = host.scratch(grid.power.scratch_size());
  multiply(spectrum + scale.first_bin, scale.response.data(), band.get(), bins);
  std::fill(&band[bins], band.get() + grid.size, 0.0F);
  grid.power(band.get(), scratch.get(), band.get());
  BandedProduct{grid.columns, 1, grid.power.bins(), 1}.apply(grid.weights.data(), band.get(), out);
  for (Index i = 0; i < columns_; ++i) out[i] = std::sqrt(std::max(out[i], 0.0F));
}

/// One transform of N points gives the conjugates of the even samples, then the odd ones backwards.
void WaveletTransform::invert(Host host, const Scale& scale, const float* spectrum, float* out) const {
  const auto in = host.zeros(2 * length_), values = host.scratch(2 * length_);
  for (Index k = scale.first_bin; k < scale.first_bin + std::ssize(scale.response); ++k) {
    const float product = spectrum[k] * scale.response[k - scale.first_bin];
    in[2 * k] = product * twiddles_[k].real();
    in[2 * k + 1] = product * twiddles_[k].imag();
  }
  fft_(in.get(), values.get());
  for (Index t = 0; t < length_; t += 2) {
    out[2 * t] = values[t];
    out[2 * t + 1] = -values[t + 1];
    if (t + 1 < length_) std::copy_n(&values[2 * length_ - 2 - t], 2, out + 2 * t + 2);
  }
}

void WaveletTransform::operator()(Host host, const float* samples, float* out) const {
  const auto spectrum = host.scratch(length_);
  cosine_transform(host, samples, spectrum.get());
  if (columns_ == 0) {
    host.parallel_for(std::ssize(scales_),
                      [&](Index i) { invert(host, scales_[i], spectrum.get(), out + 2 * i * length_); });
    return;
  }
  // Most scales take microseconds, so each piece gets an even mix of them.
  constexpr Index pieces = 4;
  host.parallel_for(pieces, [&](Index piece) {
    for (Index i = piece; i < std::ssize(scales_); i += pieces)
      pool(host, scales_[i], spectrum.get(), out + i * columns_);
  });
}

Index WaveletTransform::macs() const {
  const auto cost = [](Index points) {
    return 2 * points * static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(points)));
  };
  Index total = cost(length_);
  for (const Scale& scale : scales_) total += cost(columns_ == 0 ? length_ : grids_[scale.grid].size / 2);
  return total;
}

}  // namespace sonoflow::kernels
