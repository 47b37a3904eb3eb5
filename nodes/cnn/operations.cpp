#include "nodes/cnn/operations.hpp"

#include "nodes/kernels/convolution/convolution.hpp"
#include "nodes/kernels/product/linear.hpp"
#include "nodes/kernels/product/primitives.hpp"
#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {
namespace {

using kernels::LayerWeights;
using kernels::Precision;

/// With the layer's batch norm folded in, if it has one.
LayerWeights find_weights(const Setup& setup, const Layer& layer, Index per_output) {
  const Index outputs = layer.shape.channels;
  const auto find = [&](const std::string& name, Index size, bool required) -> const float* {
    const Tensor tensor = setup.find_tensor(name);
    if (!tensor && required)
      fail("the weights have no tensor ", name, " for the layer ", layer.name, "; are they this network's?");
    if (tensor && (tensor.size() != size || tensor.rank == 0 || tensor.dim(0) != outputs)) {
      fail("the tensor ", name, " has ", tensor.size(), " values, but the layer ", layer.name, " needs ", outputs,
           " times ", size / outputs, "; are the weights this network's, and the image of its size?");
    }
    return tensor.data;
  };
  // "name" stands for name.weight and name.bias; in "name_*_0", the star is w or b.
  const auto named = [](std::string name, const std::string& part) {
    const std::size_t star = name.find('*');
    return star == std::string::npos ? name + '.' + part : name.replace(star, 1, 1, part[0]);
  };
  std::string stem = layer.tensors.at(0);
  for (const std::string& other : layer.tensors) {
    if (setup.find_tensor(named(other, "weight"))) stem = other;
  }

  LayerWeights found{.values = find(named(stem, "weight"), outputs * per_output, true),
                     .order = LayerWeights::Order::outputs_first,
                     .outputs = outputs,
                     .depth = per_output};
  if (const float* bias = find(named(stem, "bias"), outputs, layer.norm.empty()))
    found.bias.assign(bias, bias + outputs);
  if (layer.norm.empty()) return found;
  const auto norm = [&](const char* part) { return find(named(layer.norm, part), outputs, true); };
  found.fold(
      {.scale = norm("weight"), .shift = norm("bias"), .mean = norm("running_mean"), .variance = norm("running_var")});
  return found;
}

kernels::ConvolutionShape convolution_shape(const Layer& layer, const MapShape& input) {
  const auto axis = [&](Index size) {
    return kernels::ConvolutionAxis{
        .size = size, .taps = layer.kernel, .stride = layer.stride, .padding = layer.padding};
  };
  return {.rows = axis(input.rows),
          .columns = axis(input.columns),
          .inputs = input.channels,
          .outputs = layer.shape.channels,
          .groups = layer.groups};
}

Operation convolution(const Setup& setup, const Layer& layer, const MapShape& in, bool pool, Precision precision) {
  // Rounding before an early batch norm costs most: it takes ResNet-50's features from a cosine of 0.9998 to 0.997.
  constexpr Index least_early_rows = 48;
  if (!layer.norm.empty() && layer.shape.rows >= least_early_rows) precision = Precision::f32;
  const kernels::ConvolutionShape shape = convolution_shape(layer, in);
  const kernels::Convolution kernel(setup, shape, find_weights(setup, layer, shape.depth()),
                                    {.use = kernels::ConvolutionUse::frozen,
                                     .residual = layer.residual >= 0,
                                     .relu = layer.relu,
                                     .pool = pool,
                                     .precision = precision});
  const auto run = [kernel](Host host, Index images, const float* input, const float* residual, float* output) {
    kernel.forward(host, {.count = images, .input = input, .residual = residual, .output = output});
  };
  return {.run = run, .wants_batch = kernel.wants_batch()};
}

Operation dense(const Setup& setup, const Layer& layer, const MapShape& in, Precision precision) {
  const kernels::PackedLinear kernel(setup, find_weights(setup, layer, in.size()),
                                     {.precision = precision, .relu = layer.relu});
  const auto run = [kernel, in](Host host, Index images, const float* input, const float* /*residual*/, float* output) {
    const auto flat = host.scratch(images * in.size());  // the weights expect channel, row, column
    kernels::transpose(input, {images, in.rows * in.columns, in.channels}, flat.get());
    kernel.forward(host, images, flat.get(), output);
  };
  return {.run = run, .wants_batch = true};
}

Operation without_weights(Host host, const Layer& layer, const MapShape& in) {
  const auto layout = [](const MapShape& map) {
    return dnnl::memory::desc({1, map.channels, map.rows, map.columns}, dnnl::memory::data_type::f32,
                              dnnl::memory::format_tag::nhwc);
  };
  const MapShape out = layer.shape;
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  const auto pooling = [&](dnnl::algorithm algorithm, const dnnl::memory::dims& window, Index stride, Index padding) {
    const auto overhang = [&](Index from, Index to, Index size) {
      return std::max((to - 1) * stride + size - from - padding, padding);
    };
    return kernels::Primitive(
        host,
        dnnl::pooling_forward::primitive_desc(
            kernels::cpu_engine(), inference, algorithm, layout(in), layout(out), {stride, stride}, window, {0, 0},
            {padding, padding}, {overhang(in.rows, out.rows, window[0]), overhang(in.columns, out.columns, window[1])},
            kernels::shareable_attributes()));
  };
  kernels::Primitive primitive;
  if (layer.type == Layer::Type::max_pool) {
    primitive = pooling(dnnl::algorithm::pooling_max, {layer.kernel, layer.kernel}, layer.stride, layer.padding);
  } else if (layer.type == Layer::Type::mean) {
    primitive = pooling(dnnl::algorithm::pooling_avg_exclude_padding, {in.rows, in.columns}, 1, 0);
  } else {
    // AlexNet's: x / (offset + alpha * the mean of x^2 over a window of channels)^beta
    constexpr Index window = 5;
    constexpr float alpha = 1e-4F, beta = 0.75F, offset = 1;
    const dnnl::lrn_forward::primitive_desc description(kernels::cpu_engine(), inference,
                                                        dnnl::algorithm::lrn_across_channels, layout(in), layout(out),
                                                        window, alpha, beta, offset, kernels::shareable_attributes());
    primitive = kernels::Primitive(host, description);
  }
  return {[=](Host, Index images, const float* input, const float* /*residual*/, float* output) {
    host.parallel_for(images, [&](Index i) {
      primitive(host, {{DNNL_ARG_SRC, input + i * in.size()}, {DNNL_ARG_DST, output + i * out.size()}});
    });
  }};
}

}  // namespace

bool can_absorb(const Layer& layer, const MapShape& input, const Layer& pooling) {
  const bool halves = pooling.type == Layer::Type::max_pool && pooling.kernel == 2 && pooling.stride == 2 &&
                      pooling.padding == 0 && input.rows % 2 == 0 && input.columns % 2 == 0;
  return halves && layer.type == Layer::Type::conv && layer.residual < 0 &&
         kernels::Convolution::can_pool(convolution_shape(layer, input), kernels::ConvolutionUse::frozen);
}

Operation make_operation(const Setup& setup, const Layer& layer, const MapShape& input, bool pool,
                         Precision precision) {
  if (layer.type == Layer::Type::conv) return convolution(setup, layer, input, pool, precision);
  if (layer.type == Layer::Type::dense) return dense(setup, layer, input, precision);
  return without_weights(setup, layer, input);
}

}  // namespace sonoflow::nodes
