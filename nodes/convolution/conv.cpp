#include "nodes/convolution/conv.hpp"

namespace sonoflow::nodes {
namespace {

constexpr int time_entry = 0, frequency_entry = 1;  // of a key's list

/// Where an input has the axes of one image.
struct InputLayout {
  int first = 0;      // the axes before this one count images
  int channels = -1;  // -1 for a single channel that has no axis
  bool channels_last = true;
};

/// For [time, frequency, channel], [channel, frequency, time], and those without the channels.
InputLayout layout_in_two_dimensions(const Spec& spec) {
  const int rank = spec.rank();
  if (spec.ends_with({"time", "frequency", "channel"})) return {.first = rank - 3, .channels = rank - 1};
  if (spec.ends_with({"channel", "frequency", "time"}))
    return {.first = rank - 3, .channels = rank - 3, .channels_last = false};
  if (spec.find("channel") < 0) {
    if (spec.ends_with({"frequency", "time"})) return {.first = rank - 2, .channels_last = false};
    if (spec.ends_with({"time", "frequency"})) return {.first = rank - 2};
  }
  fail(
      "in two dimensions it needs [..., time, frequency, channel] or [..., channel, frequency, time], with or without "
      "the channels, but got ",
      spec, spec.find("frequency") < 0 ? "; put an stft before it, or set dimensions = 1" : "; add a transpose");
}

/// For [time, channels], [channels, time] and [time], where the channels' axis may have any name.
InputLayout layout_in_one_dimension(const Spec& spec) {
  const int rank = spec.rank(), time = spec.position("time");
  if (time == rank - 2) return {.first = time, .channels = rank - 1};
  if (time < rank - 2) {
    fail("in one dimension it needs [..., time, channel] or [..., channel, time], but got ", spec,
         "; a flatten joins the axes beside time, and a reduce takes one away");
  }
  if (time == 0 || spec.axes[time - 1].name == "segment") return {.first = time};
  return {.first = time - 1, .channels = time - 1, .channels_last = false};
}

void require_room(const kernels::ConvolutionAxis& axis, const char* name) {
  if (axis.padded_size() >= axis.span()) return;
  fail("its kernel spans ", axis.span(), " steps of ", name, ", but the input has ", axis.size,
       "; take a longer input, a smaller kernel or more padding");
}

}  // namespace

Index Conv::entry(const char* key, const std::vector<Index>& values, int axis) const {
  if (values.size() == 1) return values[0];
  if (values.size() == 2 && layer_.two_dimensional) return values[axis];
  fail(key, " has ", values.size(), " entries, but needs ",
       layer_.two_dimensional ? "one number, or one for time and one for frequency"
                              : "one number, as this convolution is over time alone");
}

kernels::ConvolutionAxis Conv::axis_of(int axis, Index size) const {
  kernels::ConvolutionAxis moves{.size = size,
                                 .taps = entry("kernel", kernel, axis),
                                 .stride = entry("stride", stride, axis),
                                 .dilation = entry("dilation", dilation, axis)};
  if (padding.empty()) {
    moves.padding = (moves.span() - 1) / 2;
    moves.extra_padding = (moves.span() - 1) % 2;
  } else {
    moves.padding = entry("padding", padding, axis);
  }
  if (causal && axis == time_entry) {
    if (!padding.empty()) fail("causal = true decides the padding, so leave that key out");
    moves.padding = moves.span() - 1;
    moves.extra_padding = -moves.padding;
  }
  if (moves.padding >= moves.span())
    fail("padding = ", moves.padding, " must be less than the kernel's span, which is ", moves.span());
  return moves;
}

void Conv::choose_channels(const Spec& input) {
  kernels::ConvolutionShape& shape = layer_.shape;
  shape.outputs = channels.word.empty() ? channels.number : shape.inputs;
  shape.groups = groups.word.empty() ? groups.number : shape.inputs;
  if (shape.inputs % shape.groups == 0 && shape.outputs % shape.groups == 0) return;
  fail(shape.groups, " groups must divide both the ", shape.inputs, " channels of its input, ", input, ", and its own ",
       shape.outputs, "; channels = \"same\" with groups = \"depthwise\" always fits");
}

void Conv::prepare(Setup& setup) {
  const Spec& input = setup.input();
  if (input.find("time") < 0)
    fail("needs an input with a time axis, but got ", input, "; a dense mixes features that have none");
  const Axis time = input.axis("time");
  any_time_ = time.size == any_length;
  layer_.two_dimensional = dimensions.word.empty() ? dimensions.number == 2 : input.find("frequency") >= 0;
  const InputLayout layout = layer_.two_dimensional ? layout_in_two_dimensions(input) : layout_in_one_dimension(input);
  const auto size_of = [&](int axis) { return input.count(axis, axis + 1); };

  kernels::ConvolutionShape& shape = layer_.shape;
  shape.channels_last = layout.channels_last;
  shape.inputs = layout.channels < 0 ? 1 : size_of(layout.channels);
  choose_channels(input);
  shape.rows = axis_of(time_entry, time.size);
  constexpr Index usual_rows = 100;  // besides the kernel's span; weights are packed for that many
  if (any_time_) shape.rows.size = shape.rows.span() + usual_rows;
  require_room(shape.rows, "time");
  layer_.pooled_rows = entry("pool", pool, time_entry);
  shape.columns = {.size = 1};
  if (layer_.two_dimensional) {
    shape.columns = axis_of(frequency_entry, size_of(input.position("frequency")));
    require_room(shape.columns, "frequency");
    layer_.pooled_columns = entry("pool", pool, frequency_entry);
  }
  layer_.time_axis = input.position("time");
  layer_.norm = norm;
  layer_.bias = bias && !norm;
  layer_.relu = relu;
  layer_.add_weights(setup);
  setup.set_macs(input.size() / shape.input_size() * shape.output_size() * shape.depth());

  // A convolved step is centred on the middle of its kernel or, if causal, on its last tap. Pooling moves nothing.
  const kernels::ConvolutionAxis& rows = shape.rows;
  const Index hop = rows.stride * layer_.pooled_rows;
  const double middle = static_cast<double>(rows.span() - 1) / 2 - static_cast<double>(rows.padding);
  const double shift = (causal ? 0 : middle) - static_cast<double>(rows.stride - 1) / 2;
  Spec output{{input.axes.begin(), input.axes.begin() + layout.first}, "", input.sample_rate};
  output.axes.push_back({.name = "time",
                         .size = any_time_ ? any_length : layer_.output_rows(time.size),
                         .step = time.step * static_cast<double>(hop),
                         .origin = time.origin + shift * time.step});
  if (layer_.two_dimensional) output.axes.push_back({"frequency", layer_.output_columns()});
  output.axes.push_back({"channel", shape.outputs});
  setup.set_local("time", hop, rows.padding, std::max<Index>(rows.span() - rows.padding - rows.stride, 0));
  setup.add_output(output);
}

Index Conv::output_length(Index length) const {
  if (!any_time_) return length;
  require_room(layer_.shape_for(length).rows, "time");
  return layer_.output_rows(length);
}

}  // namespace sonoflow::nodes
