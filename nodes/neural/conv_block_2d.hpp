#pragma once

#include <cmath>

#include "nodes/kernels/convolution/frame_tiles.hpp"
#include "nodes/kernels/convolution/trainable_convolution.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/neural/batch_statistics.hpp"

namespace sonoflow::nodes {

struct ConvBlock2d {
  static constexpr Info info{
      .name = "conv_block_2d",
      .summary =
          "3 x 3 convolution, batch normalisation, ReLU and max pooling. It gives [..., time, frequency, channel], and "
          "takes that or [..., channel, frequency, time], where the channel axis may be missing.",
      .traits = SONO_WHOLE_BATCH};

  Index channels = 32, stride = 1, pool = 2;

  void parameters(Parameters& p) {
    p.add("channels", channels, "Output channels; a multiple of 16.").range(16, 4096);
    p.add("stride", stride, "Of the convolution, on both axes.").range(1, 8);
    p.add("pool", pool, "Size and stride of the pooling, on both axes; a last, short window counts.").range(1, 8);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (channels % 16 != 0) fail("channels = ", channels, " must be a multiple of 16");
    channels_last_ = spec.ends_with({"time", "frequency", "channel"});
    if (!channels_last_) spec.require_last({"frequency", "time"});
    const bool has_channels = channels_last_ || spec.ends_with({"channel", "frequency", "time"});
    if (!has_channels && spec.find("channel") >= 0) spec.require_last({"channel", "frequency", "time"});
    inputs_ = has_channels ? spec.axis("channel").size : 1;
    bands_ = spec.axis("frequency").size;
    const Axis time = spec.axis("time");
    any_time_ = time.size == any_length;
    const Index images = spec.size() / (bands_ * inputs_ * time.size);

    // The normalisation would cancel a bias, so the convolution has none.
    kernels::BatchStatistics::add_weights(setup, channels);
    setup.add_weight("kernel", {inputs_, 3, 3, channels});
    if (!any_time_) setup.set_macs(images * shape_for(time.size).output_size() * 9 * inputs_);
    spec.axes.resize(spec.rank() - (has_channels ? 3 : 2));
    spec.axes.insert(spec.axes.end(), {{"time", any_time_ ? any_length : shrunk(time.size),
                                        time.step * static_cast<double>(stride * pool)},
                                       {"frequency", shrunk(bands_)},
                                       {"channel", channels}});
    // Step t of a strided convolution is centred on input step t * stride. Pooling moves nothing.
    spec.axis("time").origin = time.origin - static_cast<double>(stride - 1) / 2 * time.step;
    spec.quantity.clear();
    setup.set_local("time", stride * pool, 1, 1);
    setup.add_output(spec);
  }

  Index output_length(Index length) const { return any_time_ ? shrunk(length) : length; }

  void initialize(Weights weights, Random& random) const {
    kernels::BatchStatistics::initialize(weights, channels);
    random.fill(weights[kernel_weight], 9 * inputs_ * channels, 1 / std::sqrt(9 * inputs_));
  }

  void forward(const Call& call) const {
    const Batch batch(*this, call);
    const auto convolution = call.training()
                                 ? kernels::TrainableConvolution(call, batch.shape, call.weight(kernel_weight), false)
                                 : memory_.forward_for(call, batch.shape, call.weight(kernel_weight));
    const auto convolve = [&](Index first, Index count) {
      convolution.forward(count, &call.input()[first * batch.shape.input_size()], batch.convolved(first));
    };
    if (batch.statistics.measures()) {
      call.parallel_pieces(batch.images, batch.piece, [&](Index first, Index count) {
        convolve(first, count);
        for (Index image = first; image < first + count; ++image)
          batch.statistics.observe(image, batch.convolved(image), {batch.shape.output_size() / channels, channels});
      });
    }
    batch.statistics.settle();
    call.parallel_pieces(batch.images, batch.piece, [&](Index first, Index count) {
      if (!batch.statistics.measures()) convolve(first, count);
      const auto values = call.scratch(pool * batch.row_size);
      for (Index image = first; image < first + count; ++image) {
        batch.for_each_strip(image, [&](Index at, Index pooled_at, const Strip& strip) {
          batch.statistics.apply(batch.convolved(image) + at, strip.extents, values.get());
          strip.down.apply(values.get(), values.get());
          strip.across.apply(values.get(), &call.output()[pooled_at]);
        });
      }
    });
  }

  void backward(const Call& call) const {
    const Batch batch(*this, call);
    const Index size = batch.shape.output_size(), weights = batch.shape.weight_count();
    const auto gradients = call.scratch(batch.images * size);  // of the convolution's output
    call.parallel_for(batch.images, [&](Index image) {
      const auto row = call.scratch(batch.row_size);
      batch.for_each_strip(image, [&](Index at, Index pooled_at, const Strip& strip) {
        float* gradient = &gradients[image * size + at];
        batch.statistics.apply(batch.convolved(image) + at, strip.extents, gradient);
        strip.down.apply(gradient, row.get());
        strip.across.gradient(row.get(), &call.output_gradient()[pooled_at], row.get());
        strip.down.gradient(gradient, row.get(), gradient);
        batch.statistics.observe_gradient(image, batch.convolved(image) + at, gradient, strip.extents);
      });
    });
    batch.statistics.settle_gradient();

    const kernels::TrainableConvolution convolution(call, batch.shape, call.weight(kernel_weight), true);
    float* kernel_gradient = call.weight_gradient(kernel_weight);
    const Index pieces = ceil_div(batch.images, batch.piece);
    const auto sums = call.scratch(pieces * weights);
    call.parallel_pieces(batch.images, batch.piece, [&](Index first, Index count) {
      const Index input = first * batch.shape.input_size();
      batch.statistics.finish_gradient(batch.convolved(first), &gradients[first * size],
                                       {count * size / channels, channels});
      convolution.backward(count, &call.input()[input], &gradients[first * size],
                           call.input_gradient() ? &call.input_gradient()[input] : nullptr,
                           kernel_gradient != nullptr ? &sums[first / batch.piece * weights] : nullptr);
    });
    for (Index piece = 0; kernel_gradient != nullptr && piece < pieces; ++piece)
      kernels::add_scaled(&sums[piece * weights], 1, kernel_gradient, weights);
  }

 private:
  static constexpr int kernel_weight = kernels::BatchStatistics::weight_count;

  Index shrunk(Index size) const { return ceil_div(ceil_div(size, stride), pool); }
  kernels::ConvolutionShape shape_for(Index frames) const {
    return {frames, bands_, inputs_, channels, stride, channels_last_};
  }

  /// The rows that pool into one, which stay in the first-level cache from one loop to the next.
  struct Strip {
    Extents extents;
    kernels::BandPooling down, across;
  };

  /// One call's images, and what `forward` keeps of them.
  struct Batch {
    kernels::ConvolutionShape shape;
    Index images, piece, pool, row_size;
    float* kept;
    kernels::BatchStatistics statistics;

    Batch(const ConvBlock2d& block, const Call& call)
        : shape(block.shape_for(call.input().dim(block.channels_last_ ? -3 : -1))),
          images(call.output().around(-3).outer),
          piece(kernels::TrainableConvolution::images_per_piece(shape)),
          pool(block.pool),
          row_size(shape.output_columns() * shape.outputs),
          kept(call.keep(images * shape.output_size() + kernels::BatchStatistics::kept_size(shape.outputs))),
          statistics(call, shape.outputs, images * shape.output_size() / shape.outputs, images, true,
                     convolved(images)) {}

    float* convolved(Index image) const { return kept + image * shape.output_size(); }

    /// Calls body(position in the convolved image, position in the output, strip).
    template <class Body>
    void for_each_strip(Index image, const Body& body) const {
      const Index rows = shape.output_rows(), columns = shape.output_columns(), strips = ceil_div(rows, pool);
      for (Index strip = 0; strip < strips; ++strip) {
        const Index height = std::min(pool, rows - strip * pool);
        body(strip * pool * row_size, (image * strips + strip) * ceil_div(columns, pool) * shape.outputs,
             Strip{{height * columns, shape.outputs}, {height, pool, 0, row_size}, {columns, pool, 0, shape.outputs}});
      }
    }
  };

  bool channels_last_ = false, any_time_ = false;
  Index inputs_ = 0, bands_ = 0;
  kernels::TrainableConvolution::Memory memory_;
};

}  // namespace sonoflow::nodes
