// Puts every installed node through the same checks. A node without a case fails.
#include <algorithm>
#include <numeric>
#include <thread>

#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/subject.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

double largest(const Doubles& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double a, double b) { return std::isnan(b) ? b : std::max(a, std::abs(b)); });
}

void check_values(const Case& example, bool training, Index clips, const std::string& open_axis) {
  Subject subject(example.type, example.settings, example.inputs, clips, open_axis);
  if (open_axis.empty()) CHECK(message(subject.prepared.outputs[0]) == example.output);
  subject.fit();
  const Given given = subject.given(training, subject.forward(training).call.outputs[0]);
  Doubles errors = example.reference(given);
  REQUIRE(errors.size() == given.actual.size());
  const double scale = largest(errors);
  std::ranges::transform(errors, given.actual, errors.begin(), std::minus());
  CHECK(largest(errors) <= example.tolerance * scale);
}

/// Against finite differences of the reference, at a spread of positions in each input and weight.
void check_gradients(const Case& example, bool training) {
  Subject subject(example.type, example.settings, example.inputs);
  Subject::Run run = subject.forward(training);
  const Batch direction = subject.random_like(run.call.outputs[0]);
  const std::vector<Doubles> gradients = subject.backward(run, direction);
  Given given = subject.given(training, run.call.outputs[0]);
  const auto objective = [&](double& value, double change) {
    const double original = std::exchange(value, value + change);
    const Doubles output = example.reference(given);
    value = original;
    return std::inner_product(output.begin(), output.end(), direction.all().data, 0.0);
  };
  const double level = objective(given.inputs[0][0], 0);
  Random random(3);
  const std::size_t inputs = given.inputs.size();
  for (std::size_t which = 0; which < gradients.size(); ++which) {
    const Doubles& gradient = gradients[which];
    Doubles& values = which < inputs ? given.inputs[which] : given.weights[which - inputs];
    for (int trial = 0; trial < 12 && !gradient.empty(); ++trial) {
      const Index last = std::ssize(values) - 1, at = trial < 2 ? trial * last : random.below(last + 1);
      INFO("gradient ", which, " at ", at);
      // The two slopes differ only where a ReLU or a maximum switches within the step.
      const double below = (level - objective(values[at], -1e-6)) / 1e-6,
                   above = (objective(values[at], 1e-6) - level) / 1e-6;
      const double nearest = std::clamp(gradient[at], std::min(below, above), std::max(below, above));
      CHECK(std::abs(gradient[at] - nearest) <= 5 * example.tolerance * largest(gradient) + 1e-7);
    }
  }
  if (!subject.prepared.learns()) return;
  CHECK(subject.backward(run, direction, true, false).front() == gradients.front());
  CHECK(subject.backward(run, direction, false, true).back() == gradients.back());
}

/// The output, then the gradients if the node has them.
std::vector<Doubles> results_of(const Subject& subject, bool training, const Batch& direction) {
  Subject::Run run = subject.forward(training);
  std::vector<Doubles> results{to_doubles(run.call.outputs[0])};
  if (subject.node.type->backward != nullptr)
    std::ranges::copy(subject.backward(run, direction), std::back_inserter(results));
  return results;
}

void check_edge_inputs(const Case& example, bool training) {
  std::vector<Spec> shortest = example.inputs;
  for (Spec& spec : shortest) {
    if (spec.find("time") >= 0) spec.axis("time").size = example.least_length;
  }
  for (const float value : {0.0F, 1e-42F, 1e-30F, 1e9F, -1e9F}) {
    for (const bool short_clip : {false, true}) {
      INFO("every input is ", value, std::string(short_clip ? ", in one clip of one step" : ""));
      Subject subject(example.type, example.settings, short_clip ? shortest : example.inputs, short_clip ? 1 : 3);
      for (const Batch& input : subject.inputs) std::fill_n(input.all().data, input.size(), value);
      subject.fit();
      const Batch direction = subject.random_like(subject.forward(training).call.outputs[0]);
      for (const Doubles& result : results_of(subject, training, direction)) CHECK(std::isfinite(largest(result)));
    }
  }
}

void check_threads(const Case& example, bool training) {
  Subject subject(example.type, example.settings, example.inputs, 19);
  const Batch direction = subject.random_like(subject.forward(training).call.outputs[0]);
  std::vector<Doubles> alone;
  with_threads(1, [&] { alone = results_of(subject, training, direction); });
  with_threads(8, [&] { CHECK(results_of(subject, training, direction) == alone); });
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers)
    caller = std::jthread([&] { CHECK(results_of(subject, training, direction) == alone); });
}

int check_computing_node(const NodeType& type) {
  int count = 0;
  for (const auto family : {signal_cases, feature_cases, neural_cases, decision_cases, wavelet_cases, image_cases,
                            recurrent_cases, functional_cases, cnn_cases}) {
    for (const Case& example : family()) {
      if (example.type != type.name) continue;
      ++count;
      for (const bool training : {false, true}) {
        INFO(example.settings, std::string(training ? " in training" : ""));
        check_values(example, training, 3, "");
        if (!example.needs_length) check_values(example, training, 1, "time");
        if (example.inputs[0].find("segment") >= 0) check_values(example, training, 1, "segment");
        if (type.backward != nullptr) check_gradients(example, training);
        check_edge_inputs(example, training);
        check_threads(example, training);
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
      const int cases = type.role == SONO_SOURCE ? check_source(type)
                        : type.role == SONO_SINK ? check_sink(type)
                                                 : check_computing_node(type);
      CHECK_MESSAGE(cases > 0, "it has no test case");
    }
  }
}

}  // namespace
}  // namespace sonoflow::testing
