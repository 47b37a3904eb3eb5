// Finding anomalies: the recipe `anomaly-autoencoder`, its data and its scores.
#include <boost/json.hpp>
#include <numbers>
#include <sonoflow/random.hpp>

#include "engine/report/roc.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string recipe = "anomaly-autoencoder --set train.epochs=8 ";

/// A hum in noise. A faulty machine also whines.
void write_machine(const std::string& path, int number, bool is_faulty) {
  constexpr Index rate = 8000;
  std::vector<float> samples(rate / 2);
  Random(2 * number + (is_faulty ? 1 : 0)).fill(samples.data(), std::ssize(samples), 0.02);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double phase = 2 * std::numbers::pi * double(i) / rate;
    samples[i] += float(0.2 * std::sin((100 + number) * phase) + (is_faulty ? 0.05 * std::sin(1700 * phase) : 0));
  }
  synthetic::write_audio(path, samples, rate, 1);
}

/// `pattern` has a place for each file's number.
void write_machines(const Workspace& space, const std::string& pattern, int first, int count, bool are_faulty) {
  for (int number = first; number < first + count; ++number)
    write_machine(space / fmt::format(fmt::runtime(pattern), number), number, are_faulty);
}

double auc_in(const Workspace& space, const std::string& folder) {
  return space.json(folder + "/metrics.json").at("auc").to_number<double>();
}

TEST_CASE("AUC and partial AUC are scikit-learn's, also with ties") {
  const std::vector<float> scores{0.9F, 0.9F, 0.8F, 0.7F, 0.7F, 0.7F, 0.5F, 0.4F, 0.4F, 0.1F, 0.95F};
  const std::vector<int> is_anomaly{1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1};
  std::vector<Prediction> predictions;
  for (std::size_t i = 0; i < scores.size(); ++i)
    predictions.push_back({{"", {is_anomaly[i] == 1 ? anomalous_sound : normal_sound}}, "", {scores[i]}});
  const Roc roc(predictions);
  // From roc_auc_score(is_anomaly, scores, max_fpr=...).
  CHECK(roc.auc() == doctest::Approx(0.73333333));
  CHECK(roc.auc(0.1) == doctest::Approx(0.61052632));
  CHECK(roc.auc(0.4) == doctest::Approx(0.69739583));
}

TEST_CASE("the anomaly recipe learns from normal sound alone, and ranks faults above it") {
  const Workspace space;
  write_machines(space, "data/normal/{}.wav", 0, 12, false);
  space.succeed("train " + recipe + "data/normal -o plain.model");
  CHECK_CONTAINS(space.sonoflow("evaluate plain.model data -o scores").err, "no anomalous recordings");
  write_machines(space, "data/bearing/{}.wav", 0, 6, true);
  CHECK_CONTAINS(space.succeed("train " + recipe + "data -o mixed.model").err, "anomaly (6), normal (12)");
  CHECK(space.read("mixed.model") == space.read("plain.model"));

  const std::vector<std::string> rows =
      lines_of(space.succeed("run plain.model data/normal/0.wav data/bearing/0.wav").out);
  REQUIRE(rows.size() == 3);
  const auto score_in = [](const std::string& row) { return std::stod(row.substr(row.rfind(',') + 1)); };
  CHECK(score_in(rows[2]) > score_in(rows[1]));
  CHECK(rows[0] == "file,start,end,anomaly");
  const std::string above = fmt::format("run plain.model data/normal/0.wav data/bearing/0.wav --threshold {}",
                                        (score_in(rows[1]) + score_in(rows[2])) / 2);
  for (const char* option : {"", " --per-file"})
    CHECK(lines_of(space.succeed(above + option).out) == std::vector{rows[0], rows[2]});
  space.succeed("check anomaly-autoencoder --set mel.bands=32");

  CHECK_CONTAINS(space.succeed("crossval " + recipe + "data -o folds --folds 2").out, "partial AUC");
  CHECK(auc_in(space, "folds") > 0.95);
  CHECK_CONTAINS(space.read("folds/report.html"), "ROC curve");
  space.succeed("crossval " + recipe + "data -o sweep --folds 2 --sweep code_size=2,4");
  CHECK_CONTAINS(space.read("sweep/comparison.csv"), "auc,deviation,partial_auc");

  fs::rename(space / "data/normal", space / "data/running");
  CHECK_CONTAINS(space.sonoflow("train " + recipe + "data -o other.model").err, "which of bearing, running");
  space.succeed("evaluate plain.model data -o right --normal Running");
  space.succeed("evaluate plain.model data -o wrong --normal bearing");
  CHECK(auc_in(space, "right") > 0.95);
  CHECK(auc_in(space, "wrong") == doctest::Approx(1 - auc_in(space, "right")));
  CHECK_CONTAINS(space.succeed("train " + recipe + "data -o other.model --normal all").err, "normal (18)");
  space.succeed("train " + recipe + "data -o told.model --normal running");
  space.succeed("evaluate told.model data -o remembered");
  CHECK(auc_in(space, "remembered") == auc_in(space, "right"));
}

TEST_CASE("the nearest name says whether a recording is an anomaly, and may deny it") {
  const Workspace space;
  write_machines(space, "nested/pump_anomaly_detection/normal/{}.wav", 0, 3, false);
  write_machines(space, "nested/pump_anomaly_detection/abnormal/{}.wav", 0, 2, true);
  write_machines(space, "flat/no_anomaly_{}.wav", 0, 3, false);
  write_machines(space, "flat/not_normal_{}.wav", 0, 2, true);
  write_machines(space, "classes/Non-Anomalous/{}.wav", 0, 3, false);
  write_machines(space, "classes/leak/{}.wav", 0, 2, true);
  for (const char* data : {"nested", "flat", "classes"})
    CHECK_CONTAINS(space.succeed("train " + recipe + data + " -o model").err, "anomaly (2), normal (3)");
}

TEST_CASE("anomalies are told by DCASE's file names, by a table, or in a test set") {
  const Workspace space;
  write_machines(space, "fan/train/normal_id_00_{:08}.wav", 0, 10, false);
  write_machines(space, "fan/test/normal_id_00_{:08}.wav", 10, 3, false);
  write_machines(space, "fan/test/anomaly_id_00_{:08}.wav", 10, 4, true);
  space.succeed("crossval " + recipe + "fan -o parts");
  CHECK(space.json("parts/metrics.json").at("count") == 7);
  CHECK(auc_in(space, "parts") > 0.9);
  space.succeed("crossval " + recipe + "fan/train --test fan/test -o sets");
  space.succeed("train " + recipe + "fan -o model");
  space.succeed("evaluate model fan -o later");
  for (const char* folder : {"sets", "later"}) CHECK(auc_in(space, folder) == auc_in(space, "parts"));

  write_machines(space, "listed/{}.wav", 20, 1, false);
  write_machines(space, "listed/{}.wav", 21, 2, true);
  space.write("listed/labels.csv", "file,label\n20.wav,OK\n21.wav,leak\n22.wav,rattle\n");
  for (const std::string data : {"listed", "listed/labels.csv"}) {
    space.succeed("evaluate model " + data + " -o table");
    CHECK(space.json("table/metrics.json").at("anomalies") == 2);
    CHECK(auc_in(space, "table") == 1);
  }
}

}  // namespace
}  // namespace sonoflow::testing
