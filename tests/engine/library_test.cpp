// The commands as another program calls them.
#include <boost/json.hpp>
#include <future>
#include <sonoflow/training.hpp>

#include "engine/support/text.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

struct Listener : Observer {
  void note(const std::string& text) override { notes += text + '\n'; }
  void warn(const std::string& text) override { warnings += text + '\n'; }
  void progress(const ProgressReport& report) override { reports.push_back(report); }
  bool should_stop() override { return ++questions > most_questions; }

  std::string notes, warnings;
  std::vector<ProgressReport> reports;
  int questions = 0, most_questions = INT32_MAX;
};

constexpr int examples = 20;

TrainOptions small_training(const Workspace& space, const std::string& output) {
  if (!fs::exists(space / "data")) synthetic::write_scenes(space / "data", examples / 5, {8000, 1, 0.3}, 1);
  return {.graph = "compact-cnn",
          .data = space / "data",
          .output = space / output,
          .settings = {"train.epochs=2"},
          .cache = {.disk_gigabytes = 0}};
}

TEST_CASE("the library trains, cross-validates and evaluates as the commands do") {
  const Workspace space;
  Listener listener;
  const TrainResult trained = train(small_training(space, "library.model"), {.observer = &listener});
  space.succeed("train compact-cnn data -o command.model --set train.epochs=2");
  CHECK(bool(space.read("library.model") == space.read("command.model")));
  CHECK(trained.labels == std::vector<std::string>{"birds", "engine", "rain", "siren", "ticking"});
  CHECK_CONTAINS(listener.notes, "20 files in 5 classes");
  const ProgressReport& last = listener.reports.back();
  CHECK((last.task == "training" && last.state == ProgressReport::finished && last.done == last.total));
  CHECK_CONTAINS(last.detail, "epoch 2");
  CHECK_CONTAINS(last.detail, "loss");

  const EvaluateResult scored =
      evaluate({.model = space / "library.model", .data = space / "data", .output = space / "scores"});
  CHECK(scored.metrics.json == space.read("scores/metrics.json"));
  CHECK(scored.metrics.measure == "accuracy");
  CHECK(scored.metrics.value == space.json("scores/metrics.json").at("correct").to_number<double>() / examples);
  CHECK(scored.table == space.succeed("evaluate command.model data -o printed").out);

  const CrossvalResult swept =
      crossval({.training = small_training(space, "sweep"), .folds = 2, .sweeps = {"seed=0,1"}});
  REQUIRE(swept.points.size() == 2);
  for (const CrossvalResult::Point& point : swept.points)
    CHECK(point.folds.json == space.read("sweep/" + point.folder + "/metrics.json"));
}

TEST_CASE("an observer stops a training, and the same call then resumes it") {
  const Workspace space;
  train(small_training(space, "whole.model"));
  Listener impatient;
  constexpr int steps_taken = 5;
  impatient.most_questions = examples + steps_taken;  // it is also asked after each clip's features
  CHECK_THROWS_AS(train(small_training(space, "broken.model"), {.observer = &impatient}), Stopped);
  CHECK(!fs::exists(space / "broken.model"));
  CHECK(impatient.reports.back().state == ProgressReport::abandoned);

  Listener patient;
  train(small_training(space, "broken.model"), {.observer = &patient});
  CHECK_CONTAINS(patient.notes, "resuming");
  CHECK(bool(space.read("broken.model") == space.read("whole.model")));
}

TEST_CASE("an observer's exception stops the work, and reaches the caller") {
  struct Throwing : Observer {
    void note(const std::string& /*text*/) override { throw std::domain_error("not now"); }
  } throwing;
  const Workspace space;
  CHECK_THROWS_AS(train(small_training(space, "a.model"), {.observer = &throwing}), std::domain_error);
  CHECK(!fs::exists(space / "a.model"));
}

TEST_CASE("calls at the same time each tell their own observer, from all their threads") {
  const Workspace space;
  train(small_training(space, "a.model"));
  const auto warnings_at = [&](Index rate) {
    const std::string data = space / std::to_string(rate);
    synthetic::write_scenes(data, 3, {rate, 1, 0.3}, 1);
    Listener listener;
    evaluate({.model = space / "a.model", .data = data, .output = data + " scores"},
             {.observer = &listener, .threads = 2});
    return listener.warnings;
  };
  std::future<std::string> other = std::async(std::launch::async, warnings_at, 4000);
  const std::string own = warnings_at(6000);
  CHECK(lines_of(own).size() == 1);
  CHECK_CONTAINS(own, "a sample rate of 6000 Hz");
  CHECK_CONTAINS(other.get(), "a sample rate of 4000 Hz");
}

TEST_CASE("the library refuses wrong options before any work") {
  const Workspace space;
  TrainOptions options = small_training(space, "results");
  CHECK_THROWS_AS(crossval({.training = options, .folds = 1}), UsageError);
  CHECK_THROWS_AS(crossval({.training = options, .shard = "3/2"}), UsageError);
  CHECK_THROWS_AS(train(options, {.threads = -1}), UsageError);
  options.reading.split = "most";
  CHECK_FAILS(train(options), "--split is most, but must be one of train, validation, test, all");
  CHECK(!fs::exists(space / "results"));
}

}  // namespace
}  // namespace sonoflow::testing
