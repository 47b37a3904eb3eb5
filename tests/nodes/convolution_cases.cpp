// The conv node, through each of its algorithms, and conv_block_2d.
#include <algorithm>
#include <cmath>

#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

/// How the reference moves along one axis.
struct Along {
  Index size = 1, taps = 1, stride = 1, dilation = 1, pool = 1;
  Index padding = -1;  // if negative, a stride of 1 keeps the size
  bool causal = false;

  Index reach() const { return (taps - 1) * dilation; }
  Index steps() const { return padding < 0 ? ceil_div(size, stride) : (size + 2 * padding - reach() - 1) / stride + 1; }
  Index source(Index step, Index tap) const {
    if (causal) return step * stride + tap * dilation - reach();
    return step * stride + tap * dilation - (padding < 0 ? reach() / 2 : padding);
  }
};

struct Convolved {
  Along time, bands{};
  Index inputs = 1, outputs = 1, groups = 1;
  bool time_last = false, norm = false, bias = true, relu = false;

  double sum_at(const Doubles& x, const Doubles& kernel, Index row, Index column, Index output) const {
    const Index group_inputs = inputs / groups, first_input = output / (outputs / groups) * group_inputs;
    double sum = 0;
    for (Index tap = 0; tap < group_inputs * time.taps * bands.taps; ++tap) {
      const Index channel = first_input + tap / (time.taps * bands.taps);
      const Index t = time.source(row, tap / bands.taps % time.taps), f = bands.source(column, tap % bands.taps);
      if (t < 0 || t >= time.size || f < 0 || f >= bands.size) continue;
      const Index place =
          time_last ? (channel * bands.size + f) * time.size + t : (t * bands.size + f) * inputs + channel;
      sum += x[place] * kernel[tap * outputs + output];
    }
    return sum;
  }

  Doubles pooled(const Doubles& x) const {
    const Index width = bands.steps(), across = ceil_div(width, bands.pool);
    Doubles y(ceil_div(time.steps(), time.pool) * across * outputs, -HUGE_VAL);
    for (Index i = 0; i < std::ssize(x); ++i) {
      const Index row = i / outputs / width / time.pool, column = i / outputs % width / bands.pool;
      double& best = y[(row * across + column) * outputs + i % outputs];
      best = std::max(best, x[i]);
    }
    return y;
  }

  Doubles operator()(const Given& given) const {
    const Index size = time.steps() * bands.steps() * outputs;
    Doubles all = by_rows(given.x(), time.size * bands.size * inputs, [&](const Doubles& x) {
      Doubles y(size);
      for (Index i = 0; i < size; ++i) {
        const Index pixel = i / outputs;
        y[i] = sum_at(x, given.weights[norm ? 4 : 0], pixel / bands.steps(), pixel % bands.steps(), i % outputs);
        if (bias && !norm) y[i] += given.weights[1][i % outputs];
      }
      return y;
    });
    if (norm) all = normalized(all, given, outputs, 1, false);
    for (double& value : all) value = relu ? std::max(value, 0.0) : value;
    return by_rows(all, size, [&](const Doubles& x) { return pooled(x); });
  }
};

constexpr double winograd_tolerance = 3e-5;

Spec input_of(const Convolved& layer, bool has_bands) {
  Spec spec{{{"time", layer.time.size, 0.02}}};
  if (has_bands) spec.axes.push_back({"frequency", layer.bands.size});
  if (layer.inputs > 1) spec.axes.push_back({"channel", layer.inputs});
  if (layer.time_last) std::ranges::reverse(spec.axes);
  return spec;
}

Case case_of(const std::string& type, const std::string& settings, const Convolved& layer) {
  const bool has_bands = layer.bands.size > 1;
  const Index frames = ceil_div(layer.time.steps(), layer.time.pool);
  const Index bands = ceil_div(layer.bands.steps(), layer.bands.pool);
  return {.type = type,
          .settings = settings,
          .inputs = {input_of(layer, has_bands)},
          .output = has_bands ? fmt::format("[time {}, frequency {}, channel {}]", frames, bands, layer.outputs)
                              : fmt::format("[time {}, channel {}]", frames, layer.outputs),
          .reference = layer,
          .tolerance = winograd_tolerance};
}

/// The case of a conv with the reference's settings.
Case conv(const Convolved& layer) {
  const auto entries = [&](Index Along::* key) {
    return layer.bands.size > 1 ? fmt::format("[{}, {}]", layer.time.*key, layer.bands.*key)
                                : std::to_string(layer.time.*key);
  };
  std::string settings = fmt::format(
      "channels = {}, groups = {}, kernel = {}, stride = {}, dilation = {}, pool = {}, norm = {}, bias = {}, relu = {}",
      layer.outputs, layer.groups, entries(&Along::taps), entries(&Along::stride), entries(&Along::dilation),
      entries(&Along::pool), layer.norm, layer.bias, layer.relu);
  if (layer.time.causal) settings += ", causal = true";
  if (layer.time.padding >= 0) settings += ", padding = " + entries(&Along::padding);
  return case_of("conv", settings, layer);
}

Case block(Along time, Along bands, Index inputs, Index outputs, bool time_last = false) {
  time.taps = bands.taps = 3;
  const std::string settings = fmt::format("channels = {}, stride = [{}, {}], pool = [{}, {}]", outputs, time.stride,
                                           bands.stride, time.pool, bands.pool);
  return case_of("conv_block_2d", settings,
                 {.time = time,
                  .bands = bands,
                  .inputs = inputs,
                  .outputs = outputs,
                  .time_last = time_last,
                  .norm = true,
                  .relu = true});
}

std::vector<Case> block_cases() {
  Case segments = block({.size = 5, .pool = 3}, {.size = 6, .pool = 3}, 1, 32, true);
  segments.inputs[0].axes.insert(segments.inputs[0].axes.begin(), {"segment", 2});
  segments.output = "[segment 2, time 2, frequency 2, channel 32]";
  return {segments,
          block({.size = 21, .stride = 2}, {.size = 16, .stride = 2}, 2, 16, true),
          block({.size = 13, .pool = 2}, {.size = 9, .pool = 2}, 16, 48),
          block({.size = 6, .pool = 2}, {.size = 3, .pool = 2}, 16, 64),  // 64 channels take the wide product
          block({.size = 5, .pool = 3}, {.size = 4, .pool = 3}, 16, 16),  // a pooling that the tiles cannot take over
          block({.size = 5}, {.size = 4, .pool = 2}, 16, 16),
          block({.size = 2}, {.size = 3}, 32, 16),
          block({.size = 7, .stride = 3, .pool = 2}, {.size = 4, .stride = 3, .pool = 2}, 16, 16)};
}

std::vector<Case> two_dimensional_cases() {
  const Along three{.size = 5, .taps = 3};
  return {
      // Indirect: odd sizes, an even kernel, dilation, groups, and no padding
      conv(
          {.time = {.size = 13, .taps = 4, .stride = 2}, .bands = {.size = 7, .taps = 3, .dilation = 2}, .outputs = 5}),
      conv({.time = {.size = 31, .taps = 2, .pool = 2},
            .bands = {.size = 5, .taps = 2, .stride = 2, .pool = 2},
            .inputs = 6,
            .outputs = 10,
            .groups = 2,
            .time_last = true,
            .relu = true}),
      conv({.time = {.size = 9, .taps = 3, .padding = 0},
            .bands = {.size = 6, .taps = 3, .padding = 2},
            .inputs = 19,
            .outputs = 7,
            .bias = false}),
      // One tap, with a stride and without
      conv({.time = {.size = 29}, .bands = {.size = 5}, .inputs = 18, .outputs = 115, .norm = true}),
      conv({.time = {.size = 6, .stride = 2}, .bands = {.size = 5, .stride = 2}, .inputs = 16, .outputs = 32}),
      // Depthwise
      conv({.time = {.size = 11, .taps = 3}, .bands = three, .inputs = 21, .outputs = 21, .groups = 21, .relu = true}),
      conv({.time = {.size = 1, .taps = 3}, .bands = three, .inputs = 32, .outputs = 32, .groups = 32, .norm = true}),
      conv({.time = {.size = 10, .taps = 4, .stride = 3, .dilation = 2},
            .bands = {.size = 6, .taps = 3, .stride = 2},
            .inputs = 16,
            .outputs = 16,
            .groups = 16,
            .norm = true}),
      conv({.time = three, .bands = three, .inputs = 3, .outputs = 6, .groups = 3}),
      // Winograd's tiles
      conv({.time = {.size = 7, .taps = 3, .pool = 2},
            .bands = {.size = 5, .taps = 3, .pool = 2},
            .inputs = 16,
            .outputs = 16}),
      conv({.time = {.size = 8, .taps = 3}, .bands = {.size = 3}, .inputs = 16, .outputs = 16, .relu = true}),
      // oneDNN
      conv({.time = {.size = 6, .taps = 4}, .bands = three, .inputs = 16, .outputs = 16, .groups = 2, .relu = true}),
  };
}

std::vector<Case> one_dimensional_cases() {
  Case bands_as_channels = conv({.time = {.size = 9, .taps = 3}, .inputs = 5, .outputs = 4, .time_last = true});
  bands_as_channels.inputs[0].axes[0].name = "frequency";
  bands_as_channels.settings += ", dimensions = 1";
  return {
      bands_as_channels,
      conv({.time = {.size = 600, .taps = 16, .stride = 4, .pool = 4}, .outputs = 16, .norm = true, .relu = true}),
      conv({.time = {.size = 20, .taps = 3, .dilation = 4, .pool = 3}, .inputs = 4, .outputs = 3}),
      conv({.time = {.size = 15, .taps = 3, .pool = 4}, .inputs = 16, .outputs = 64, .norm = true, .relu = true}),
      conv({.time = {.size = 12, .taps = 3, .dilation = 2, .causal = true}, .inputs = 16, .outputs = 16}),
      conv({.time = {.size = 12, .taps = 4, .stride = 2, .causal = true}, .inputs = 3, .outputs = 3, .groups = 3}),
      conv({.time = {.size = 14, .taps = 5}, .inputs = 32, .outputs = 16}),
      conv({.time = {.size = 17, .taps = 11}, .inputs = 8, .outputs = 8, .groups = 8}),
  };
}

std::string refusal(const std::string& settings, const Spec& input) {
  try {
    const NodeUnderTest tested(trial("conv", settings, {input}), 1);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("conv names what it got, and what would fit") {
  const Spec image{{{"time", 4, 0.02}, {"frequency", 3}, {"channel", 6}}}, samples{{{"time", 40, 0.001}}};
  const auto names = [](const std::string& text, const std::string& cause, const std::string& remedy) {
    CHECK_MESSAGE((text.find(cause) != std::string::npos && text.find(remedy) != std::string::npos), text);
  };
  names(refusal("groups = 4", image), message(image), "depthwise");
  names(refusal("dimensions = 1", image), message(image), "flatten");
  names(refusal("dimensions = 2", samples), message(samples), "stft");
  names(refusal("kernel = [3, 3]", samples), "2 entries", "one number");
  names(refusal("kernel = 5, padding = 0", image), "spans 5 steps of time", "more padding");
  names(refusal("", {{{"feature", 8}}}), "[feature 8]", "dense");
}

TEST_CASE("conv pools the same values when a channel's kernel and its scale both change sign") {
  constexpr Index channels = 6, scale = 0, kernel = 4;
  const Spec image{{{"time", 7, 0.02}, {"frequency", 5}, {"channel", 2}}};
  NodeUnderTest tested(trial("conv", "channels = 6, norm = true, relu = true, pool = [2, 3]", {image}));
  NodeUnderTest::Run plain = tested.forward(true);
  const std::vector<Batch> slopes = tested.random_like(plain.call.outputs);
  const std::vector<Doubles> plain_gradients = tested.backward(plain, slopes);

  const auto sign_of = [](Index position) { return position % channels % 2 == 0 ? -1.0F : 1.0F; };
  for (const Index weight : {scale, kernel}) {
    for (Index i = 0; i < tested.prepared.weights[weight].size; ++i) tested.weights[weight][i] *= sign_of(i);
  }
  NodeUnderTest::Run turned = tested.forward(true);
  std::vector<Doubles> gradients = tested.backward(turned, slopes);
  for (const Index weight : {scale, kernel}) {
    Doubles& gradient = gradients[1 + weight];
    for (Index i = 0; i < std::ssize(gradient); ++i) gradient[i] *= sign_of(i);
  }
  CHECK(to_doubles(turned.call.outputs) == to_doubles(plain.call.outputs));
  CHECK(gradients == plain_gradients);
}

TEST_CASE("a step of conv stands for the middle of its kernel") {
  const auto origin_of = [](const std::string& settings) {
    return NodeUnderTest(trial("conv", settings, {{{{"time", 40, 1}}}}), 1).prepared.outputs[0].axis("time").origin;
  };
  CHECK(origin_of("kernel = 5, dilation = 2") == 0);
  CHECK(origin_of("kernel = 5, padding = 0") == 2);
  CHECK(origin_of("kernel = 4, stride = 4, padding = 0, pool = 2") == 0);
  CHECK(origin_of("kernel = 5, causal = true") == 0);
  CHECK(origin_of("kernel = 3, stride = 2") == -0.5);
}

}  // namespace

std::vector<Case> convolution_cases() {
  std::vector<Case> cases = block_cases();
  for (const auto family : {two_dimensional_cases, one_dimensional_cases})
    std::ranges::move(family(), std::back_inserter(cases));
  const auto per_channel = [](const Given& given) { return normalized(given.x(), given, 5, 1, true); };
  const Spec image{{{"time", 4, 0.02}, {"frequency", 3}, {"channel", 5}}};
  cases.push_back({"batch_norm", "per = 'channel', relu = true", {image}, message(image), per_channel});
  return cases;
}

}  // namespace sonoflow::testing
