// Puts every installed node through the same checks. A node without a case fails.
#include <algorithm>

#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

void check_values(const Case& example, bool training, Index clips, const std::string& open_axis) {
  if (training && example.draws) return;
  NodeUnderTest tested(trial(example.type, example.settings, example.inputs), clips, open_axis);
  if (open_axis.empty()) CHECK(message(tested.prepared.outputs[0]) == example.output);
  tested.fit();
  const NodeUnderTest::Run run = training ? tested.forward(true) : tested.infer();
  const Given given = tested.given(training, run.call.outputs);
  Doubles errors = example.reference(given);
  REQUIRE(errors.size() == given.actual.size());
  const double scale = check::largest(errors);
  std::ranges::transform(errors, given.actual, errors.begin(), std::minus());
  CHECK(check::largest(errors) <= example.tolerance * scale);
}

int check_computing_node(const NodeType& type) {
  int count = 0;
  for (const auto family :
       {tensor_cases, convolution_cases, signal_cases, measure_cases, feature_cases, neural_cases, decision_cases,
        wavelet_cases, image_cases, recurrent_cases, functional_cases, cnn_cases, compact_cases}) {
    for (const Case& example : family()) {
      if (example.type != type.name) continue;
      ++count;
      for (const bool training : {false, true}) {
        INFO(example.settings, std::string(training ? " in training" : ""));
        check_values(example, training, 3, "");
        if (!example.needs_length) check_values(example, training, 1, "time");
        if (example.inputs[0].find("segment") >= 0) check_values(example, training, 1, "segment");
        const check::Trial tried = trial(example.type, example.settings, example.inputs);
        if (!example.needs_length) CHECK_NOTHROW(check::check_outputs(tried, training));
        if (type.backward != nullptr)
          CHECK_NOTHROW(check::check_gradients(tried, training,
                                               training && example.draws
                                                   ? check::Differences()
                                                   : check::Differences{example.reference, 5 * example.tolerance}));
        CHECK_NOTHROW(check::check_edge_inputs(tried, training, false));
        CHECK_NOTHROW(check::check_repeatability(tried, training));
        if (training) continue;
        CHECK_NOTHROW(check::check_batches(tried));
        CHECK_NOTHROW(check::check_stretches(tried));
      }
    }
  }
  return count;
}

TEST_CASE("every node passes the harness") {
  const Registry installed;
  for (const auto& [name, type] : installed.types()) {
    SUBCASE(name.c_str()) {
      CHECK(std::string(type.summary).ends_with('.'));
      for (const sono_parameter& parameter : type.declared()) CHECK(std::string(parameter.description).ends_with('.'));
      const int cases = type.role == SONO_READER   ? check_reader(type)
                        : type.role == SONO_WRITER ? check_writer(type)
                                                   : check_computing_node(type);
      CHECK_MESSAGE(cases > 0, "it has no test case");
    }
  }
}

}  // namespace
}  // namespace sonoflow::testing
