#pragma once

#include <cmath>

#include "nodes/neural/band_convolution.hpp"
#include "nodes/neural/batch_normalization.hpp"
#include "nodes/neural/dropout.hpp"
#include "nodes/neural/frame_tiles.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct ConvBlock {
  using Normalization = kernels::BatchNormalization;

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
    require_last_axes(spec, spec.find("channel") < 0 ? "frequency time" : "channel frequency time",
                      spec.find("time") < 0 ? "put it before the node that removes time"
                                            : "use a conv, which needs no frequency axis");
    const Index frames = spec.size();
    if (spec.find("channel") < 0) spec.axes.insert(spec.axes.end() - 2, {"channel", 1});
    if (padding >= kernel) fail("padding = ", padding, " must be less than kernel = ", kernel);
    if (pool_padding >= pool) fail("pool_padding = ", pool_padding, " must be less than pool = ", pool);
    const Index bands = spec.axis("frequency").size, inputs = spec.axis("channel").size;
    shape_ = {bands, inputs, channels.word.empty() ? channels.number : 2 * inputs, kernel, padding};
    if (shape_.output_bands() < 1)
      fail("a kernel of ", kernel, " does not fit the ", bands, " bands of ", setup.input());

    // The normalisation would cancel a bias, so the convolution has none.
    Normalization::add_weights(setup, shape_.output_channels);
    setup.add_weight("kernel", {shape_.output_channels, kernel, inputs});
    setup.set_macs(frames / (bands * inputs) * shape_.output_bands() * shape_.weight_count());
    spec.axis("channel") = {"channel", shape_.output_channels};
    spec.axis("frequency") = {"frequency", pooling(0).pooled_bands()};
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void initialize(Weights weights, Random& random) const {
    Normalization::initialize(weights, shape_.output_channels);
    random.fill(weights[kernel_weight], shape_.weight_count(), 1 / std::sqrt(kernel * shape_.input_channels));
  }

  void forward(const Call& call) const {
    const Batch batch(*this, call);
    const auto convolve = [&](Index tile, Index /*count*/) {
      batch.tiles.pack(tile, call.input().data, shape_.input_channels, shape_.bands, batch.input(tile));
      batch.convolution.apply(call.weight(kernel_weight), batch.input(tile), batch.convolved(tile));
    };
    batch.norm.forward(convolve, [&](const Normalization::Part& tile) {
      const auto values = call.scratch(tile.extents.total());
      batch.norm.apply(tile, values.get());
      batch.pooling.apply(values.get(), values.get());
      drop(call, dropout, tile.number, values.get(), batch.pooled_size(), values.get());
      batch.tiles.unpack(tile.number, values.get(), shape_.output_channels, batch.pooling.pooled_bands(),
                         call.output().data);
    });
  }

  void backward(const Call& call) const {
    const Batch batch(*this, call);
    const Index tiles = batch.tiles.count();
    const Index tile_size = batch.convolution.output_size();
    const Index weights = shape_.weight_count();
    const auto gradients = call.scratch(tiles * tile_size);  // of the convolution's output
    const auto undo_pooling = [&](const Normalization::Part& tile) {
      float* gradient = &gradients[tile.offset];
      const auto pooled = call.scratch(batch.pooled_size());
      batch.tiles.pack(tile.number, call.output_gradient().data, shape_.output_channels, batch.pooling.pooled_bands(),
                       pooled.get());
      drop(call, dropout, tile.number, pooled.get(), batch.pooled_size(), pooled.get());
      batch.norm.apply(tile, gradient);
      batch.pooling.gradient(gradient, pooled.get(), gradient);
      batch.norm.observe_gradient(tile, gradient);
    };

    float* kernel_gradient = call.weight_gradient(kernel_weight);
    const auto tile_sums = call.zeros(tiles * weights);
    const auto adjoint_weights = call.scratch(weights);
    const kernels::BandConvolution adjoint =
        batch.convolution.adjoint(call.weight(kernel_weight), adjoint_weights.get());
    const auto undo_convolution = [&](Index tile, Index /*count*/) {
      float* gradient = &gradients[tile * tile_size];
      batch.norm.finish_gradient(batch.norm.part(tile), gradient, gradient);
      if (kernel_gradient != nullptr) {
        batch.convolution.add_weight_gradient(batch.input(tile), gradient, &tile_sums[tile * weights]);
      }
      if (call.input_gradient()) {
        const auto packed = call.scratch(adjoint.output_size());
        adjoint.apply(adjoint_weights.get(), gradient, packed.get());
        batch.tiles.unpack(tile, packed.get(), shape_.input_channels, shape_.bands, call.input_gradient().data);
      }
    };

    batch.norm.backward(undo_pooling, undo_convolution);
    if (kernel_gradient == nullptr) return;
    for (Index tile = 0; tile < tiles; ++tile)
      kernels::add_scaled(&tile_sums[tile * weights], 1, kernel_gradient, weights);
  }

 private:
  static constexpr int kernel_weight = Normalization::weight_count;

  kernels::BandPooling pooling(Index width) const {
    return {shape_.output_bands(), pool, pool_padding, shape_.output_channels * width};
  }

  /// One call's tiles, and what `forward` keeps of them. Spare lanes hold zeros, which add to no sum.
  struct Batch {
    kernels::FrameTiles tiles;
    kernels::BandConvolution convolution;
    kernels::BandPooling pooling;
    float* kept;  // every tile's input, then every tile's convolution, then what the normalisation keeps
    Normalization norm;

    Batch(const ConvBlock& block, const Call& call)
        : tiles(call.output().around(-3).outer, call.output().dim(-1)),
          convolution(block.shape_.with_width(tiles.width())),
          pooling(block.pooling(tiles.width())),
          kept(call.keep(tiles.count() * (convolution.input_size() + convolution.output_size()) +
                         Normalization::kept_size(convolution.output_channels))),
          norm(call, layout(), convolved(tiles.count())) {}

    /// Each tile is a part, and a task of its own.
    Normalization::Layout layout() const {
      const Index bands = convolution.output_bands();
      return {.values = convolved(0),
              .extents = {tiles.count() * bands, convolution.output_channels, tiles.width()},
              .count = tiles.frames() * bands,
              .rows_per_part = bands,
              .relu = true};
    }

    float* input(Index tile) const { return kept + tile * convolution.input_size(); }
    float* convolved(Index tile) const { return input(tiles.count()) + tile * convolution.output_size(); }
    Index pooled_size() const { return pooling.pooled_bands() * pooling.row_size; }
  };

  kernels::BandConvolution shape_{};
};

}  // namespace sonoflow::nodes
