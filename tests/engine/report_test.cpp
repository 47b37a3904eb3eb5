#include <boost/json.hpp>
#include <random>

#include "engine/experiment/sweep.hpp"
#include "engine/report/comparison.hpp"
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
  const Scores scores({right, right, right, wrong}, {"a", "b", "absent"});
  CHECK((scores.all.accuracy() == 0.75 && scores.balanced_accuracy() == 0.5 &&
         scores.suited_measure() == Measure::balanced_accuracy));
}

TEST_CASE("average precision and F1 follow their definitions, with ties") {
  const Scores scores({{{"", {0, 1}}, "", {0.9F, 0.2F, 0}, true},
                       {{"", {}}, "", {0.8F, 0.2F, 0.6F}, true},
                       {{"", {0}}, "", {0.7F, 0.1F, 0}, true},
                       {{"", {0}}, "", {0.1F, 0.1F, 0}, true}},
                      {"a", "b", "absent"});
  CHECK(scores.mean_average_precision() == doctest::Approx(((1 + 2.0 / 3 + 3.0 / 4) / 3 + 0.5) / 2));
  CHECK(scores.macro_f1() == doctest::Approx((2.0 / 3 + 0) / 2));
  CHECK(scores.pooled().f1() == doctest::Approx(2 * 2.0 / (4 + 4)));
  CHECK(scores.all.correct == 1);
  CHECK(scores.macro_precision() == doctest::Approx((2.0 / 3 + 0) / 2));
  CHECK(scores.macro_recall() == doctest::Approx((2.0 / 3 + 0) / 2));
  CHECK(scores.headline().constant == doctest::Approx((6.0 / 7 + 2.0 / 5) / 2));  // of always saying "a" and "b"
  CHECK(scores.constant_micro_f1() == doctest::Approx(2 * 3.0 / (4 + 4)));        // of always saying "a"
  CHECK(scores.figure(Measure::accuracy).constant == 0.5);
}

/// With these counts of true (row) and predicted (column) classes.
Report report_of(const std::vector<std::vector<int>>& confusion) {
  Report report{.title = "title", .split = "a split", .labels = {}};
  std::vector<Prediction>& predictions = report.systems.emplace_back().predictions;
  for (int truth = 0; truth < std::ssize(confusion); ++truth) {
    report.labels.push_back(fmt::format("c{}", truth));
    for (std::size_t predicted = 0; predicted < confusion.size(); ++predicted) {
      if (confusion[truth][predicted] == 0) continue;
      Prediction prediction{{"a.wav", {truth}}, "", Probabilities(confusion.size())};
      prediction.probabilities[predicted] = 1;
      predictions.insert(predictions.end(), confusion[truth][predicted], prediction);
    }
  }
  return report;
}

double number_at(const boost::json::value& metrics, const char* pointer) {
  return metrics.at_pointer(pointer).to_number<double>();
}

TEST_CASE("a report on unequal classes leads with balanced accuracy, and says when a constant answer does as well") {
  const Report lazy = report_of({{414, 4}, {79, 3}});
  const boost::json::value metrics = boost::json::parse(metrics_json(lazy));
  CHECK(number_at(metrics, "/accuracy") == doctest::Approx(0.834));
  CHECK(number_at(metrics, "/constant_accuracy") == doctest::Approx(0.836));
  CHECK(metrics.at_pointer("/headline/measure") == "balanced_accuracy");
  CHECK(number_at(metrics, "/headline/value") == doctest::Approx((414.0 / 418 + 3.0 / 82) / 2));
  CHECK(number_at(metrics, "/headline/constant") == 0.5);
  CHECK(metrics.at_pointer("/headline/beats_constant") == false);
  CHECK(boost::json::serialize(metrics.at("confusion")) == "[[414,4],[79,3]]");
  CHECK(lazy.scores().headline().effective_count == doctest::Approx(4 / (1.0 / 418 + 1.0 / 82)));
  CHECK(headline(lazy) == "balanced accuracy 51.35 %, no better than a constant answer's 50.00 %");
  CHECK_CONTAINS(to_html(lazy), "headline>51.35 %</span> balanced accuracy");
  CHECK_CONTAINS(to_html(lazy), "no better than a constant answer");

  const Report useful = report_of({{334, 84}, {16, 66}});  // with a lower accuracy
  CHECK(headline(useful) == "balanced accuracy 80.20 %, against a constant answer's 50.00 %");
  CHECK(to_html(useful).find("no better") == std::string::npos);

  Comparison comparison({"x"});
  comparison.add({"lazy"}, "x=lazy", lazy, {});
  comparison.add({"useful"}, "x=useful", useful, {});
  const std::vector<std::string> rows = lines_of(comparison.files("title", "command").at(0).bytes);
  CHECK(rows.at(0) == "x,seeds,accuracy,deviation,balanced,p,constant,beats_constant");
  CHECK((rows.at(1).starts_with("lazy,1,0.834000,,0.513508,") && rows.at(1).ends_with(",0.500000,false")));
  CHECK(rows.at(2) == "useful,1,0.800000,,0.801961,,0.500000,true");  // the best row has no p
}

TEST_CASE("a lead over a constant answer counts once chance cannot explain it") {
  // Of 100 tosses of a coin, 50 + 1.96 * 5 = 59.8 heads is the limit of chance.
  CHECK(!report_of({{30, 20}, {21, 29}}).scores().headline().beats_constant());
  CHECK(report_of({{30, 20}, {20, 30}}).scores().headline().beats_constant());
}

TEST_CASE("guesses seldom beat a constant answer, and the interval of F1 mostly holds the true value") {
  constexpr int trials = 400, examples = 300;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto happens = [&](unsigned percent) { return random() % 100 < percent; };
  int lucky = 0, covered = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Prediction> guesses, detections;
    for (int i = 0; i < examples; ++i) {
      const bool present = happens(20);
      guesses.push_back({{"", {present ? 1 : 0}}, "", {0.5F, happens(40) ? 1.0F : 0.0F}});
      const float score = happens(present ? 80 : 10) ? 1.0F : 0.0F;
      detections.push_back({{"", present ? std::vector{0} : std::vector<int>()}, "", {score}, true});
    }
    lucky += Scores(guesses, {"a", "b"}).headline().beats_constant() ? 1 : 0;
    const double true_f1 = 2 * 0.16 / (0.2 + 0.24);
    const auto [low, high] = Scores(detections, {"a"}).headline().interval();
    covered += low < true_f1 && true_f1 < high ? 1 : 0;
  }
  CHECK(lucky < 0.05 * trials);
  CHECK(covered > 0.92 * trials);
  CHECK(covered < 0.98 * trials);
}

TEST_CASE("reports grow no faster than the classes, and still list each mistake") {
  const auto shifted = [](int classes) {
    std::vector<std::vector<int>> confusion(classes, std::vector<int>(classes));
    for (int i = 0; i < classes; ++i) confusion[i][(i + 1) % classes] = 1;
    return report_of(confusion);
  };
  const Report few = shifted(300), many = shifted(900);
  CHECK(to_html(many).size() < 4 * to_html(few).size());
  CHECK(metrics_json(many).size() < 4 * metrics_json(few).size());
  const boost::json::value metrics = boost::json::parse(metrics_json(many));
  CHECK(metrics.at("mistakes").as_array().size() == 900);
  CHECK(boost::json::serialize(metrics.at("mistakes").at(899)) == R"({"label":"c899","predicted":"c0","count":1})");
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
