#include "engine/experiment/sweep.hpp"
#include "engine/report/filters.hpp"
#include "engine/report/scores.hpp"
#include "engine/runtime/reader.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("intervals, balanced accuracy and the z-test give their textbook values") {
  const auto [low, high] = Tally{"", 81, 263}.interval();  // Newcombe 1998, table I
  CHECK(low == doctest::Approx(0.2553).epsilon(1e-4));
  CHECK(high == doctest::Approx(0.3662).epsilon(1e-4));
  CHECK(z_test(0.6, 0.4, 50) == doctest::Approx(0.02275));  // z = 2
  CHECK(z_test(1, 1, 50) == 0.5);

  const Prediction right{{"", {0}}, "", {1, 0, 0}}, wrong{{"", {1}}, "", {1, 0, 0}};
  const Scores scores({right, right, right, wrong}, {"a", "b", "absent"}, {});
  CHECK((scores.all.accuracy() == 0.75 && scores.balanced_accuracy() == 0.5 && !scores.is_balanced()));
}

TEST_CASE("average precision and F1 follow their definitions, with ties") {
  const Scores scores({{{"", {0, 1}}, "", {0.9F, 0.2F, 0}, true},
                       {{"", {}}, "", {0.8F, 0.2F, 0.6F}, true},
                       {{"", {0}}, "", {0.7F, 0.1F, 0}, true},
                       {{"", {0}}, "", {0.1F, 0.1F, 0}, true}},
                      {"a", "b", "absent"}, {});
  CHECK(scores.mean_average_precision() == doctest::Approx(((1 + 2.0 / 3 + 3.0 / 4) / 3 + 0.5) / 2));
  CHECK(scores.macro_f1() == doctest::Approx((2.0 / 3 + 0) / 2));
  CHECK(scores.micro_f1() == doctest::Approx(2 * 2.0 / (4 + 4)));
  CHECK(scores.all.correct == 1);
}

TEST_CASE("probing draws mel filters as triangles that peak at their centres") {
  const Graph graph(load_document("mel-dcnn", {"filters=tuned", "stft.fft=16384"}), registry());
  const Network network(graph, audio_spec({16000, 2, 8000, 8000}), 2, NodeSet(graph.size(), true));
  const int node = graph.find("mel", "").node;
  REQUIRE(learning_filters(network) == std::vector{node});
  const StoredTensor responses = filter_responses(network, node, network.initial_weights(0));
  const FilterPlot plot(network, node, responses, responses);
  const Index probes = std::ssize(plot.positions);
  double worst = 0;
  for (Index band = 1; band < 39; ++band) {
    for (Index i = 0; i < probes; ++i) {
      const double expected = std::max(1 - std::abs(plot.positions[i] - double(band)), 0.0);
      worst = std::max(worst, std::abs(responses.values[band * probes + i] - expected));
    }
  }
  CHECK(worst < 0.03);
}

TEST_CASE("a sweep is the grid of its axes, with a safe folder for each point") {
  const Sweep sweep("a,b", {"seed=4,5", "pick=[0, 1], '../x,y'"}, {"k=1"}, 0);
  CHECK(sweep.names == std::vector<std::string>{"graph", "pick"});
  REQUIRE(sweep.points.size() == 8);
  const SweepPoint& last = sweep.points.back();
  CHECK((last.graph == "b" && last.seed == 5 && last.assignments == std::vector<std::string>{"k=1", "pick='../x,y'"}));
  CHECK(last.folder.starts_with("graph=b,seed=5,pick=_.._x,y_-"));
  CHECK(Sweep("a", {}, {}, 0).is_single());
  for (const auto& [axis, cause] : std::map<std::string, std::string>{
           {"x", "expected NAME=A,B"}, {"x=1,,2", "is empty"}, {"x=1,1", "twice"}, {"seed=-1", "not a whole number"}}) {
    CHECK_FAILS(Sweep("a", {axis}, {}, 0), cause);
  }
}

}  // namespace
}  // namespace sonoflow::testing
