#pragma once

#include <cmath>

#include "nodes/kernels/convolution/band_convolution.hpp"
#include "nodes/kernels/convolution/frame_tiles.hpp"
#include "nodes/neural/batch_statistics.hpp"
#include "nodes/neural/dropout.hpp"

namespace sonoflow::nodes {

struct ConvBlock {
  static constexpr Info info{
      .name = "conv_block",
      .summary =
          "Convolution along frequency, batch normalisation, ReLU, max pooling and dropout, on each frame of "
          "[..., channel, frequency, time]. The channel axis may be missing.",
      .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  NumberOr<Index> channels{"double"};
  Index kernel = 3;
  Index padding = 0;
  Index pool = 2;
  Index pool_padding = 0;
  double dropout = 0;

  void parameters(Parameters& p) {
    p.add("channels", channels, "Output channels. double: twice the input's.").range(1, 4096).words("double");
    p.add("kernel", kernel, "Width of the convolution.").unit("bands").range(1, 255);
    p.add("padding", padding, "Zeros on each side; less than kernel.").unit("bands").range(0, 254);
    p.add("pool", pool, "Width and stride of the pooling; a last, short window counts.").unit("bands").range(1, 255);
    p.add("pool_padding", pool_padding, "How far the first window starts before band 0; less than pool.")
        .unit("bands")
        .range(0, 254);
    p.add("dropout", dropout, "Share of the outputs to zero in training.").range(0, 0.99);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    spec.require_last({"frequency", "time"});
    const Index frames = spec.size();
    if (spec.find("channel") < 0) spec.axes.insert(spec.axes.end() - 2, {"channel", 1});
    spec.require_last({"channel", "frequency", "time"});
    if (padding >= kernel) fail("padding = ", padding, " must be less than kernel = ", kernel);
    if (pool_padding >= pool) fail("pool_padding = ", pool_padding, " must be less than pool = ", pool);
    const Index bands = spec.axis("frequency").size, inputs = spec.axis("channel").size;
    shape_ = {bands, inputs, channels.word.empty() ? channels.number : 2 * inputs, kernel, padding};
    if (shape_.output_bands() < 1)
      fail("a kernel of ", kernel, " does not fit the ", bands, " bands of ", setup.input());

    // The normalisation would cancel a bias, so the convolution has none.
    kernels::BatchStatistics::add_weights(setup, shape_.output_channels);
    setup.add_weight("kernel", {shape_.output_channels, kernel, inputs});
    setup.set_macs(frames / (bands * inputs) * shape_.output_bands() * shape_.weight_count());
    spec.axis("channel") = {"channel", shape_.output_channels};
    spec.axis("frequency") = {"frequency", pooling(0).pooled_bands()};
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& random) const {
    kernels::BatchStatistics::initialize(weights, shape_.output_channels);
    random.fill(weights[kernel_weight], shape_.weight_count(), 1 / std::sqrt(kernel * shape_.input_channels));
  }

  void forward(const Call& call) const {
    const Batch batch(*this, call);
    const auto convolve = [&](Index tile) {
      batch.tiles.pack(tile, call.input().data, shape_.input_channels, shape_.bands, batch.input(tile));
      batch.convolution.apply(call.weight(kernel_weight), batch.input(tile), batch.convolved(tile));
    };
    if (batch.statistics.measures()) {
      call.parallel_for(batch.tiles.count(), [&](Index tile) {
        convolve(tile);
        batch.statistics.observe(tile, batch.convolved(tile), batch.extents);
      });
    }
    batch.statistics.settle();
    call.parallel_for(batch.tiles.count(), [&](Index tile) {
      if (!batch.statistics.measures()) convolve(tile);
      const auto values = call.scratch(batch.extents.total());
      batch.statistics.apply(batch.convolved(tile), batch.extents, values.get());
      batch.pooling.apply(values.get(), values.get());
      drop(call, dropout, tile, values.get(), batch.pooled_size(), values.get());
      batch.tiles.unpack(tile, values.get(), shape_.output_channels, batch.pooling.pooled_bands(), call.output().data);
    });
  }

  void backward(const Call& call) const {
    const Batch batch(*this, call);
    const Index tiles = batch.tiles.count(), tile_size = batch.extents.total(), weights = shape_.weight_count();
    const auto gradients = call.scratch(tiles * tile_size);  // of the convolution's output
    call.parallel_for(tiles, [&](Index tile) {
      float* gradient = &gradients[tile * tile_size];
      const auto pooled = call.scratch(batch.pooled_size());
      batch.tiles.pack(tile, call.output_gradient().data, shape_.output_channels, batch.pooling.pooled_bands(),
                       pooled.get());
      drop(call, dropout, tile, pooled.get(), batch.pooled_size(), pooled.get());
      batch.statistics.apply(batch.convolved(tile), batch.extents, gradient);
      batch.pooling.gradient(gradient, pooled.get(), gradient);
      batch.statistics.observe_gradient(tile, batch.convolved(tile), gradient, batch.extents);
    });
    batch.statistics.settle_gradient();

    float* kernel_gradient = call.weight_gradient(kernel_weight);
    const auto tile_sums = call.zeros(tiles * weights);
    const auto adjoint_weights = call.scratch(weights);
    const kernels::BandConvolution adjoint =
        batch.convolution.adjoint(call.weight(kernel_weight), adjoint_weights.get());
    call.parallel_for(tiles, [&](Index tile) {
      float* gradient = &gradients[tile * tile_size];
      batch.statistics.finish_gradient(batch.convolved(tile), gradient, batch.extents);
      if (kernel_gradient != nullptr) {
        batch.convolution.add_weight_gradient(batch.input(tile), gradient, &tile_sums[tile * weights]);
      }
      if (call.input_gradient()) {
        const auto packed = call.scratch(adjoint.output_size());
        adjoint.apply(adjoint_weights.get(), gradient, packed.get());
        batch.tiles.unpack(tile, packed.get(), shape_.input_channels, shape_.bands, call.input_gradient().data);
      }
    });
    for (Index tile = 0; kernel_gradient != nullptr && tile < tiles; ++tile) {
      kernels::add_scaled(&tile_sums[tile * weights], 1, kernel_gradient, weights);
    }
  }

 private:
  static constexpr int kernel_weight = kernels::BatchStatistics::weight_count;

  kernels::BandPooling pooling(Index width) const {
    return {shape_.output_bands(), pool, pool_padding, shape_.output_channels * width};
  }

  /// One call's tiles, and what `forward` keeps of them. Spare lanes hold zeros, which add to no sum.
  struct Batch {
    kernels::FrameTiles tiles;
    kernels::BandConvolution convolution;
    kernels::BandPooling pooling;
    Extents extents;  // of a convolved tile
    Index kept_per_tile;
    float* kept;
    kernels::BatchStatistics statistics;

    Batch(const ConvBlock& block, const Call& call)
        : tiles(call.output().around(-3).outer, call.output().dim(-1)),
          convolution(block.shape_.with_width(tiles.width())),
          pooling(block.pooling(tiles.width())),
          extents{convolution.output_bands(), convolution.output_channels, tiles.width()},
          kept_per_tile(convolution.input_size() + convolution.output_size()),
          kept(call.keep(tiles.count() * kept_per_tile + kernels::BatchStatistics::kept_size(extents.size))),
          statistics(call, extents.size, tiles.frames() * extents.outer, tiles.count(), true, input(tiles.count())) {}

    float* input(Index tile) const { return kept + tile * kept_per_tile; }
    float* convolved(Index tile) const { return input(tile) + convolution.input_size(); }
    Index pooled_size() const { return pooling.pooled_bands() * pooling.row_size; }
  };

  kernels::BandConvolution shape_{};
};

}  // namespace sonoflow::nodes
