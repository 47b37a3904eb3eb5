// `run` as a call of the library: what it tells, and stopping it.
#include <csignal>
#include <sonoflow/run.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

struct Impatient final : Observer {
  bool should_stop() override { return ++questions > most_questions; }

  int questions = 0, most_questions = INT32_MAX;
};

sighandler_t handler_of(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

TEST_CASE("a run tells the hours that it analysed, and the clips that have each label") {
  const sighandler_t earlier_handler = handler_of(SIGBUS);
  const Workspace space;
  synthetic::write_scenes(space / "in", 1, {8000, 1, 1.1}, 1);
  const RunOptions options{
      .model = STORED_FILES "/0.2.0/tiny.model", .inputs = {space / "in"}, .output = space / "out.csv"};
  const RunResult result = run(options);
  CHECK(result.done == 5);
  CHECK(result.audio_hours * 3600 == doctest::Approx(5.5));

  std::map<std::string, std::int64_t> in_table;
  const std::vector<std::string> rows = lines_of(space.read("out.csv"));
  for (const std::string& row : std::span(rows).subspan(1)) {
    const std::string before_score = row.substr(0, row.rfind(','));
    ++in_table[before_score.substr(before_score.rfind(',') + 1)];
  }
  CHECK(result.clips_by_label == in_table);
  CHECK(run(options).audio_hours == 0);

  RunOptions strict = options;
  strict.writer_settings = {"threshold=1"};
  CHECK(run(strict).clips_by_label.empty());
  const std::string told = space.succeed("run '" + options.model + "' in -o again.csv").err;
  CHECK_CONTAINS(told, "0.00153 hours of audio");
  CHECK_CONTAINS(told, fmt::format("{} {}", in_table.begin()->first, in_table.begin()->second));

  CHECK(handler_of(SIGBUS) == earlier_handler);  // the library leaves signals to its program
}

TEST_CASE("a run can be stopped after any clip, and then resumes to the bytes of an unbroken one") {
  const Workspace space;
  synthetic::write_scenes(space / "in", 2, {8000, 1, 0.5}, 1);
  space.graph(R"([nodes]
audio = { type = "read_audio", clip = 0.1 }
filtered = { type = "biquad", input = "audio", highpass = 100 }
stft = { type = "stft", input = "filtered" }
table = { type = "write_csv", input = "stft", per_file = true }
arrays = { type = "write_npy", input = "filtered" }
)");
  RunOptions options{.model = space / "graph.toml", .inputs = {space / "in"}, .output = space / "unbroken"};
  Impatient patient;
  run(options, {.observer = &patient});
  CHECK(patient.questions == 50);
  for (const int threads : {1, 4}) {
    options.output = space / std::to_string(threads);
    Impatient observer;
    observer.most_questions = 22;
    CHECK_THROWS_AS(run(options, {.observer = &observer, .threads = threads}), Stopped);
    CHECK(!fs::exists(options.output + "/table.csv"));
    const RunResult resumed = run(options);
    if (threads == 1) CHECK(resumed.audio_hours * 3600 == doctest::Approx(3));
    CHECK(bool(space.tree(std::to_string(threads)) == space.tree("unbroken")));
  }
}

}  // namespace
}  // namespace sonoflow::testing
