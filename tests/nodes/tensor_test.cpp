// What the harness does not see of the tensor nodes: their messages, quantities, times and treatment of NaN.
#include <cmath>
#include <regex>

#include "engine/support/text.hpp"
#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

const Axis steps{"time", 12, 0.01, {}, -0.005}, bands{"frequency", 4}, channels{"channel", 8},
    classes{"class", case_classes};
const Axis open_steps{"time", any_length, 0.01};
const Spec maps{{steps, bands, channels}}, frames{{steps, channels}};

PreparedNode prepared(const std::string& type, const std::string& settings, const std::vector<Spec>& inputs) {
  const GraphNode node = make_node(type, settings);
  return NodeInstance(*node.type, node.settings, node.files).prepare(inputs, case_classes);
}

Spec output_of(const std::string& type, const std::string& settings, const std::vector<Spec>& inputs) {
  return prepared(type, settings, inputs).outputs[0];
}

TEST_CASE("two tensors that do not fit are both named, with the node that would join them") {
  const std::vector<std::pair<Spec, std::string>> others{
      {{{channels, steps}}, R"(give [channel 8, time 12] a transpose with order = "time channel")"},
      {{{steps, {"feature", 8}}}, R"(add a reshape with from = "feature" and to = "channel")"},
      {{{steps, {"feature", 3}}}, R"(add a reduce with over = "feature")"},
      {{{{"time", 5, 0.02}, channels}}, R"(give the finer one a pool with over = "time")"},
      {{{{"time", 11, 0.01}, channels}}, R"(a pool or a slice with over = "time")"},
      {{{open_steps, channels}}, "give the reader a clip length"},
      {{{steps, {"channel", 16}}}, "a dense with units = 8"},
  };
  for (const std::string type : {"add", "multiply", "squared_error", "kl_divergence"}) {
    for (const auto& [other, remedy] : others) {
      INFO(type);
      for (const std::string& part : {message(frames), message(other), remedy})
        CHECK_FAILS(prepared(type, "", {frames, other}), part);
    }
  }
  CHECK_FAILS(
      prepared("concat", "axis = 'channel'", {frames, {{{"channel", 3}, steps}}}),
      "cannot join [time 12, channel 8] and [channel 3, time 12] along channel: their axes are in another order");
  CHECK_FAILS(prepared("squared_error", "", {maps, frames}), R"(add a reduce with over = "frequency")");
}

TEST_CASE("a tensor node that cannot take its input says what to change") {
  const Spec scores{{classes}, "logit"}, presences{{classes}, "presence"}, probabilities{{classes}, "probability"};
  const std::vector<std::tuple<std::string, std::string, std::vector<Spec>, std::string>> faults{
      {"reduce", "over = 'frequency'", {frames}, R"(the input is [time 12, channel 8]; choose among "time channel")"},
      {"reduce", "over = 'time, time'", {frames}, "names the axis time twice"},
      {"reduce", "over = ''", {frames}, "over names no axis"},
      {"pool", "window = [2, 2]", {maps}, "window has 2 numbers for the 1 name(s) in over"},
      {"pool", "over = 'class'", {scores}, "cannot pool the classes"},
      {"softmax", "", {frames}, R"(units = "classes", or name another axis in over)"},
      {"softmax", "over = 'time channel'", {frames}, "a reshape can join them"},
      {"map", "exponent = 2", {frames}, R"(exponent needs function = "power")"},
      {"map", "leak = 0.5, function = 'relu'", {frames}, R"(leak needs function = "leaky_relu")"},
      {"map", "min = 2, max = 1", {frames}, "min = 2 is above max = 1"},
      {"dense", "", {{{bands, steps}}}, "got [frequency 4, time 12]; add a flatten"},
      {"dense", "", {{{{"feature", 2}, bands}}}, "two axes of one name"},
      {"layer_norm", "", {{{bands, steps}}}, "add a flatten"},
      {"attention", "", {maps}, "got [time 12, frequency 4, channel 8]; add a flatten, or a reshape"},
      {"attention", "heads = 3", {frames}, "add a dense with units = 9"},
      {"transpose", "order = 'channel time'", {maps}, "must name every axis of [time 12, frequency 4, channel 8]"},
      {"reshape", "from = 'time channel', to = 'feature'", {maps}, "add a transpose"},
      {"reshape", "from = 'frequency', to = 'channel'", {maps}, "into [time 12, channel 4, channel 8], with two axes"},
      {"reshape", "from = 'channel', to = 'a b'", {maps}, "sizes needs 1 number(s)"},
      {"reshape", "from = 'channel', to = 'a b', sizes = 3", {maps}, "evenly by 3"},
      {"reshape", "from = 'channel', to = 'class'", {maps}, "there are 5 labels"},
      {"reshape", "from = 'channel', to = 'segment'", {maps}, "which has no times"},
      {"reshape", "from = 'time', to = 'feature'", {{{open_steps}}}, "give the reader a clip length"},
      {"slice", "end = 13", {frames}, "from 0 up to 13 of a time axis that has 12"},
      {"slice", "start = 5, end = 5", {frames}, "change start or end"},
      {"slice", "start = -2", {{{open_steps}}}, "give the reader a clip length"},
      {"slice", "over = 'class'", {scores}, "lose their labels"},
      {"cross_entropy", "", {presences}, "but got presence values of [class 5]"},
      {"binary_cross_entropy", "", {probabilities}, "but got probability values of [class 5]"},
      {"kl_divergence", "", {probabilities, presences}, "presences, as from a sigmoid"},
      {"kl_divergence", "temperature = 2", {scores}, "a temperature needs a second input"},
      {"kl_divergence", "labels = 'several'", {scores}, "binary_cross_entropy has the same gradient"},
      {"kl_divergence", "target = 'frame'", {scores, scores}, "the second input takes their place"},
  };
  for (const auto& [type, settings, inputs, remedy] : faults) CHECK_FAILS(prepared(type, settings, inputs), remedy);
}

TEST_CASE("a strided shortcut gets one message, whose conv joins the two") {
  const Spec halved{{{"time", 6, 0.02}, {"frequency", 2}, {"channel", 16}}};
  CHECK_FAILS(prepared("add", "", {halved, maps}),
              "give " + message(maps) + " a conv with kernel = 1, stride = 2, channels = 16");
  const Spec shortcut = output_of("conv", "kernel = 1, stride = 2, channels = 16", {maps});
  CHECK(message(output_of("add", "", {halved, shortcut})) == message(halved));
  CHECK_FAILS(prepared("add", "", {maps, {{steps, {"frequency", 2}, channels}}}), "stride = [1, 2], channels = 8");
  CHECK_FAILS(prepared("add", "", {{{open_steps, channels}}, {{{"time", any_length, 0.03}, channels}}}), "stride = 3,");
}

TEST_CASE("each network node takes each kind of tensor, or names it and a remedy, which works") {
  const Spec stereo{{{"channel", 2}, steps, bands}}, spectrogram{{bands, steps}};
  const std::vector<Spec> kinds{
      maps, frames, stereo, spectrogram, {{steps}}, {{channels}}, {{steps, {"feature", 3}}}, {{steps, classes}}};
  const std::regex order(R"re(a transpose with order = "([^"]*)")re");
  for (const std::string type :
       {"gru", "mean_pool", "stack_frames", "dct_temporal", "temporal_transformer", "highway", "global_pool",
        "conv_block", "cross_entropy", "binary_cross_entropy", "kl_divergence", "dense", "layer_norm", "batch_norm"}) {
    for (Spec input : kinds) {
      INFO(type, " after ", message(input));
      std::string error;
      try {
        prepared(type, "", {input});
        continue;
      } catch (const Error& refusal) {
        error = refusal.what();
      }
      CHECK_CONTAINS(error, message(input) + "; ");
      const bool advises_node = error.find("; add a") != std::string::npos;
      if (!advises_node || error.ends_with("add a transpose")) continue;
      if (std::smatch found; std::regex_search(error, found, order))
        input = output_of("transpose", "order = '" + found.str(1) + "'", {input});
      if (error.find("a flatten") != std::string::npos) input = output_of("flatten", "", {input});
      if (error.find("a dense") != std::string::npos) input = output_of("dense", "units = 'classes'", {input});
      CHECK_NOTHROW(prepared(type, "", {input}));
    }
  }
  CHECK(message(output_of("gru", "units = 3, direction = 'both', output = 'sequence'", {frames})) ==
        "[time 12, feature 6]");
  CHECK(message(output_of("mean_pool", "", {frames})) == "[channel 8]");
}

TEST_CASE("the losses overlook axes of size 1, and upsample undoes the times of a pool") {
  const Axis one{"group", 1};
  CHECK_NOTHROW(prepared("squared_error", "", {{{open_steps, bands}}, {{one, open_steps, bands}}}));
  CHECK_NOTHROW(prepared("kl_divergence", "", {{{one, classes}}, {{classes}}}));
  CHECK_FAILS(prepared("squared_error", "", {{{steps, {"channel", 1}}}, frames}), "cannot compare");
  CHECK(output_of("upsample", "", {output_of("pool", "", {frames})}).axis("time") == steps);
}

TEST_CASE("lengths that turn out to differ, or to be too short, fail the clip") {
  const Spec longer{{{"time", 13, 0.01}, classes}}, shorter{{steps, classes}};
  for (const std::string type : {"add", "concat", "squared_error", "kl_divergence"}) {
    const NodeUnderTest tested(trial(type, type == "concat" ? "axis = 'class'" : "", {longer, shorter}), 1, "time");
    CHECK_FAILS(tested.infer(), "its inputs have 13 and 12 steps");
  }
  CHECK_FAILS(NodeUnderTest(trial("slice", "end = 13", {frames}), 1, "time").infer(), "a time axis that has 12");
  CHECK_FAILS(NodeUnderTest(trial("slice", "start = 12", {frames}), 1, "time").infer(), "a time axis that has 12");
}

TEST_CASE("steps keep their times, and bands their frequencies") {
  const auto middle_of_first = [](const Spec& spec) { return spec.axis("time").origin + spec.axis("time").step / 2; };
  // The input's steps are centred on 0, 0.01 and so on.
  CHECK(middle_of_first(output_of("slice", "start = 3", {frames})) == doctest::Approx(0.03));
  CHECK(middle_of_first(output_of("slice", "start = -2", {frames})) == doctest::Approx(0.10));
  CHECK(middle_of_first(output_of("pool", "window = 4", {frames})) == doctest::Approx(0.015));
  CHECK(middle_of_first(output_of("pool", "window = 3, stride = 2", {frames})) == doctest::Approx(0));
  CHECK(middle_of_first(output_of("pool", "window = 1, stride = 3", {frames})) == doctest::Approx(0));
  CHECK(output_of("pool", "window = 3, stride = 2", {frames}).axis("time").step == 0.02);
  CHECK(output_of("multiply", "", {{{channels}}, frames}).axis("time") == steps);
  CHECK(output_of("reshape", "from = 'time frequency', to = 'time'", {maps}).axis("time") ==
        Axis{"time", 48, 0.0025, {}, -0.005});

  const Spec spectrum{{steps, {"frequency", 5, 100}}, "power"};
  CHECK(output_of("slice", "over = 'frequency', start = 2, end = 4", {spectrum}).axes[1].centres == Doubles{200, 300});
  CHECK(output_of("pool", "over = 'frequency'", {spectrum}).axes[1].centres == Doubles{50, 250, 400});
}

TEST_CASE("only nodes that look at all frames keep a long file from passing in blocks") {
  const Spec open{{open_steps, channels}};
  CHECK(prepared("softmax", "over = 'time'", {open}).locality.hop == 0);
  CHECK(prepared("attention", "", {open}).locality.hop == 0);
  CHECK(prepared("pool", "window = 3", {open}).locality.hop == 3);
  for (const auto& [type, settings] : {std::pair("softmax", "over = 'channel'"),
                                       {"reduce", "over = 'channel'"},
                                       {"slice", "start = 1"},
                                       {"reshape", "from = 'channel', to = 'feature'"},
                                       {"map", ""},
                                       {"layer_norm", ""}})
    CHECK(prepared(type, settings, {open}).locality.hop == 1);
}

TEST_CASE("a result is a probability only where it still is one, or where the graph says so") {
  const Spec probabilities{{steps, classes}, "probability"}, power{{steps, bands}, "power"};
  CHECK(output_of("reduce", "", {probabilities}).quantity == "probability");
  CHECK(output_of("reduce", "by = 'max'", {probabilities}).quantity.empty());
  CHECK(output_of("reduce", "by = 'max'", {{{steps, classes}, "presence"}}).quantity == "presence");
  CHECK(output_of("add", "", {probabilities, probabilities}).quantity.empty());
  CHECK(output_of("map", "scale = 2", {probabilities}).quantity.empty());
  CHECK(output_of("map", "scale = 0.5, quantity = 'probability'", {{{classes}}}).quantity == "probability");
  CHECK(output_of("softmax", "over = 'time'", {probabilities}).quantity.empty());
  CHECK(output_of("dense", "units = 'classes', activation = 'sigmoid'", {frames}).quantity == "presence");
  CHECK(output_of("sigmoid", "", {frames}).quantity.empty());
  CHECK(output_of("multiply", "", {power, {{bands}}}).quantity == "power");
  CHECK(output_of("map", "function = 'sqrt'", {power}).quantity == "magnitude");
}

TEST_CASE("no tensor node swallows NaN") {
  std::vector<std::pair<std::string, std::string>> nodes{{"map", "min = 0, max = 1"},
                                                         {"pool", ""},
                                                         {"pool", "over = 'channel'"},
                                                         {"layer_norm", ""},
                                                         {"attention", "heads = 1"}};
  for (const std::string& function :
       words_of("relu leaky_relu gelu silu sigmoid tanh softplus abs square sqrt cbrt exp log reciprocal power"))
    nodes.emplace_back("map", "function = '" + function + "'");
  for (const char* by : {"max", "min", "deviation"}) {
    for (const char* over : {"time", "channel"})
      nodes.emplace_back("reduce", fmt::format("by = '{}', over = '{}'", by, over));
  }
  for (const auto& [type, settings] : nodes) {
    for (const Index position : {0, 18, 22, 94}) {
      const NodeUnderTest tested(trial(type, settings, {{{{"time", 5, 0.01}, {"channel", 19}}, "power"}}), 1);
      tested.inputs[0].all()[position] = NAN;
      INFO(type, " ", settings);
      CHECK(std::isnan(check::largest(to_doubles(tested.infer().call.outputs))));
    }
  }
}

TEST_CASE("a deviation does not lose its digits to a large mean, over a long clip") {
  constexpr Index length = 1'000'000;
  const NodeUnderTest tested(trial("reduce", "by = 'deviation'", {{{{"time", length, 1}}}}), 1);
  const Tensor x = tested.inputs[0].all();
  for (Index i = 0; i < length; ++i) x[i] = i % 2 == 0 ? 999.5F : 1000.5F;
  CHECK(tested.infer().call.outputs[0].all()[0] == doctest::Approx(0.5).epsilon(1e-3));
}

}  // namespace
}  // namespace sonoflow::testing
