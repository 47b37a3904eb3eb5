#pragma once

#include <cmath>

#include "nodes/kernels/convolution/convolution.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/neural/batch_normalization.hpp"
#include "nodes/neural/frame_tiles.hpp"

namespace sonoflow::nodes {

struct ConvBlock2d {
  using Normalization = kernels::BatchNormalization;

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
    if (channels % channel_step != 0) fail("channels = ", channels, " must be a multiple of ", channel_step);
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
    Normalization::add_weights(setup, channels);
    setup.add_weight("kernel", {inputs_, taps, taps, channels});
    if (!any_time_) setup.set_macs(images * shape_for(time.size).output_size() * depth());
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
    Normalization::initialize(weights, channels);
    random.fill(weights[kernel_weight], depth() * channels, 1 / std::sqrt(depth()));
  }

  /// With the weights final, the convolution takes over the normalisation, the ReLU and, if it can, the pooling.
  kernels::Convolution bind(Host host, Weights weights) const {
    kernels::LayerWeights folded = kernel_of(weights);
    folded.fold(Normalization::stored(weights));
    const kernels::ConvolutionOptions options{.use = Use::forward, .relu = true, .pool = convolution_can_pool()};
    return {host, shape_for(any_length), folded, options};
  }

  void forward(const Call& call) const {
    if (const auto* bound = call.bound<kernels::Convolution>()) {
      forward_folded(call, *bound);
    } else {
      forward_in_steps(call);
    }
  }

  void backward(const Call& call) const {
    const Batch batch(*this, call);
    const kernels::ConvolutionShape& shape = batch.shape;
    const auto gradients = call.scratch(batch.images * shape.output_size());  // of the convolution's output
    const auto undo_pooling = [&](const Normalization::Part& image) {
      const auto row = call.scratch(row_size());
      for_each_strip(shape, image.number, [&](const Strip& strip) {
        float* gradient = &gradients[strip.rows.offset];
        const float* pooled_gradient = &call.output_gradient()[strip.pooled_offset];
        if (pool == 1) {
          std::copy_n(pooled_gradient, strip.rows.extents.total(), gradient);
        } else {
          batch.norm.apply(strip.rows, gradient);
          strip.down.apply(gradient, row.get());
          strip.across.gradient(row.get(), pooled_gradient, row.get());
          strip.down.gradient(gradient, row.get(), gradient);
        }
        batch.norm.observe_gradient(strip.rows, gradient);
      });
    };

    const kernels::Convolution convolution(call, shape, kernel_of(call.weights()), {.use = Use::backward});
    float* kernel_gradient = call.weight_gradient(kernel_weight);
    const Index per_task = images_per_task(shape);
    const Index tasks = ceil_div(batch.images, per_task);
    const Index weights = shape.weight_count();
    const auto task_sums = call.scratch(tasks * weights);
    const auto undo_convolution = [&](Index first, Index count) {
      kernels::ConvolutionImages images{.count = count,
                                        .input = &call.input()[first * shape.input_size()],
                                        .output_gradient = &gradients[first * shape.output_size()]};
      if (call.input_gradient()) images.input_gradient = &call.input_gradient()[first * shape.input_size()];
      if (kernel_gradient != nullptr) images.weight_gradient = &task_sums[first / per_task * weights];
      convolution.backward(call, images);
    };

    batch.norm.backward(gradients.get(), undo_pooling, undo_convolution);
    if (kernel_gradient == nullptr) return;
    for (Index task = 0; task < tasks; ++task)
      kernels::add_scaled(&task_sums[task * weights], 1, kernel_gradient, weights);
  }

 private:
  using Use = kernels::ConvolutionUse;

  static constexpr int kernel_weight = Normalization::weight_count;
  static constexpr Index taps = 3;           // along each axis
  static constexpr Index channel_step = 16;  // so that the channels fill whole vectors

  Index depth() const { return inputs_ * taps * taps; }
  Index shrunk(Index size) const { return ceil_div(ceil_div(size, stride), pool); }
  /// The values in a row of the convolution's output.
  Index row_size() const { return ceil_div(bands_, stride) * channels; }

  kernels::ConvolutionShape shape_for(Index frames) const {
    return {.rows = {.size = frames, .taps = taps, .stride = stride, .padding = 1},
            .columns = {.size = bands_, .taps = taps, .stride = stride, .padding = 1},
            .inputs = inputs_,
            .outputs = channels,
            .channels_last = channels_last_};
  }
  kernels::ConvolutionShape shape_of(const Call& call) const {
    return shape_for(call.input().dim(channels_last_ ? -3 : -1));
  }

  kernels::LayerWeights kernel_of(Weights weights) const {
    return {.values = weights[kernel_weight],
            .order = kernels::LayerWeights::Order::outputs_last,
            .outputs = channels,
            .depth = depth()};
  }

  bool convolution_can_pool() const {
    return pool == 2 && kernels::Convolution::can_pool(shape_for(any_length), Use::forward);
  }

  /// Enough to repay reading the weights: 40 tiles of 4 x 4 outputs, as measured on compact-cnn.
  static Index images_per_task(const kernels::ConvolutionShape& shape) {
    constexpr Index tile = 4, least_tiles = 40;
    const Index tiles = ceil_div(shape.rows.output_size(), tile) * ceil_div(shape.columns.output_size(), tile);
    return ceil_div(least_tiles, tiles);
  }

  /// The convolved rows that pool into one. They stay in the first-level cache from one loop to the next.
  struct Strip {
    Normalization::Part rows;
    Index pooled_offset;  // in the node's output
    kernels::BandPooling down, across;

    /// Overwrites `values`, which are the strip's.
    void pool_into(float* values, float* output) const {
      down.apply(values, values);
      across.apply(values, output + pooled_offset);
    }
  };

  /// Calls body(strip) for each strip of one image of a call.
  template <class Body>
  void for_each_strip(const kernels::ConvolutionShape& shape, Index image, const Body& body) const {
    const Index rows = shape.rows.output_size();
    const Index columns = shape.columns.output_size();
    const Index width = columns * channels;
    const Index pooled_width = ceil_div(columns, pool) * channels;
    Index pooled_offset = image * ceil_div(rows, pool) * pooled_width;
    for (Index row = 0; row < rows; row += pool) {
      const Index height = std::min(pool, rows - row);
      body(Strip{
          .rows = {.number = image, .offset = (image * rows + row) * width, .extents = {height * columns, channels}},
          .pooled_offset = pooled_offset,
          .down = {.bands = height, .window = pool, .padding = 0, .row_size = width},
          .across = {.bands = columns, .window = pool, .padding = 0, .row_size = channels}});
      pooled_offset += pooled_width;
    }
  }

  /// One call's images, and what `forward` keeps of them for `backward`.
  struct Batch {
    kernels::ConvolutionShape shape;
    Index images;
    float* convolved;  // followed by what the normalisation keeps
    Normalization norm;

    Batch(const ConvBlock2d& block, const Call& call)
        : shape(block.shape_of(call)),
          images(call.output().around(-3).outer),
          convolved(call.keep(images * shape.output_size() + Normalization::kept_size(shape.outputs))),
          norm(call, layout(), convolved + images * shape.output_size()) {}

    /// Each image is a part.
    Normalization::Layout layout() const {
      const Index pixels = shape.output_size() / shape.outputs;
      return {.values = convolved,
              .extents = {images * pixels, shape.outputs},
              .count = images * pixels,
              .rows_per_part = pixels,
              .parts_per_task = images_per_task(shape),
              .relu = true};
    }
  };

  void forward_in_steps(const Call& call) const {
    const Batch batch(*this, call);
    const kernels::ConvolutionShape& shape = batch.shape;
    const kernels::Convolution convolution(call, shape, kernel_of(call.weights()), {.use = Use::forward});
    const auto convolve = [&](Index first, Index count) {
      convolution.forward(call, {.count = count,
                                 .input = &call.input()[first * shape.input_size()],
                                 .output = batch.convolved + first * shape.output_size()});
    };
    batch.norm.forward(convolve, [&](const Normalization::Part& image) {
      if (pool == 1) {
        batch.norm.apply(image, &call.output()[image.offset]);
        return;
      }
      const auto values = call.scratch(pool * row_size());
      for_each_strip(shape, image.number, [&](const Strip& strip) {
        batch.norm.apply(strip.rows, values.get());
        strip.pool_into(values.get(), call.output().data);
      });
    });
  }

  void forward_folded(const Call& call, const kernels::Convolution& bound) const {
    const kernels::ConvolutionShape shape = shape_of(call);
    const kernels::Convolution convolution = bound.with_rows(shape.rows.size);
    const Index images = call.output().around(-3).outer;
    const Index pooled_size = call.output().size() / images;
    call.parallel_pieces(images, images_per_task(shape), [&](Index first, Index count) {
      const float* input = &call.input()[first * shape.input_size()];
      float* output = &call.output()[first * pooled_size];
      if (pool == 1 || convolution_can_pool()) {
        convolution.forward(call, {.count = count, .input = input, .output = output});
        return;
      }
      const auto values = call.scratch(count * shape.output_size());
      convolution.forward(call, {.count = count, .input = input, .output = values.get()});
      for (Index image = 0; image < count; ++image)
        for_each_strip(shape, image, [&](const Strip& strip) { strip.pool_into(&values[strip.rows.offset], output); });
    });
  }

  bool channels_last_ = false, any_time_ = false;
  Index inputs_ = 0, bands_ = 0;
};

}  // namespace sonoflow::nodes
