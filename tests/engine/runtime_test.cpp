#include <rapidcheck.h>

#include <deque>
#include <ranges>
#include <thread>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/stream.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

struct CheckingJob final : Job {
  CheckingJob(const std::vector<std::vector<int>>& steps, int failing)
      : before(&steps), runs(steps.size()), failing_step(failing) {}

  void run(int step) override {
    if (step == failing_step) throw Error(fmt::format("step {}", step));
    for (const int earlier : (*before)[step]) faults += runs[earlier] == 1 ? 0 : 1;
    ++runs[step];
  }

  void finish(std::exception_ptr error) override {
    faults += (error != nullptr) == (failing_step >= 0) ? 0 : 1;
    for (const std::atomic<int>& count : runs) faults += count == 1 || failing_step >= 0 ? 0 : 1;
    ++finishes;
  }

  const std::vector<std::vector<int>>* before;
  std::vector<std::atomic<int>> runs;
  int failing_step;
  std::atomic<int> faults = 0, finishes = 0;
};

TEST_CASE("on any flow, each job runs each step once, after those before it, and fails alone") {
  CHECK(rc::check([] {
    std::vector<std::vector<int>> before(*rc::gen::inRange(1, 30));
    for (int step = 1; step < std::ssize(before); ++step) {
      before[step] =
          *rc::gen::container<std::vector<int>>(1 + step % 3, rc::gen::resize(100, rc::gen::inRange(0, step)));
    }
    std::deque<CheckingJob> jobs;
    with_threads(64, [&] {
      Flow flow(before);
      for (int i = 0; i < 40; ++i) flow.submit(jobs.emplace_back(before, i % 5 == 0 ? i % int(before.size()) : -1));
      flow.wait();
    });
    for (const CheckingJob& job : jobs) RC_ASSERT((job.faults == 0 && job.finishes == 1));
  }));
}

TEST_CASE("clips cover any file, with none reaching past its end") {
  CHECK(rc::check([] {
    Recording file =
        Recording::of_audio("", {100, 0, *rc::gen::inRange<Index>(1, 1000), *rc::gen::inRange<Index>(1, 300)});
    file.hop = *rc::gen::element(file.full_clip, *rc::gen::inRange<Index>(1, file.full_clip + 1));
    Index covered = 0;
    for (Index clip = 0; clip < file.clip_count(); ++clip) {
      RC_ASSERT((file.clip_start(clip) <= covered && file.clip_end(clip) > covered));
      RC_ASSERT(file.clip_end(clip) - file.clip_start(clip) == std::min(file.clip_length(), file.length));
      covered = file.clip_end(clip);
    }
    RC_ASSERT(covered == file.length);
  }));
}

TEST_CASE("a stream joins each clip with itself, keeps the input order, and lets a failure pass as a result") {
  const Workspace space;
  const Model model{space.graph(R"([nodes]
audio = { type = "read_audio", clip = 0.01, channels = "keep" }
checked = { type = "test_fail_on_silence", input = "audio" }
signs = { type = "test_both_signs", input = "audio" }
joined = { type = "concat", input = ["checked", "signs:negative"], axis = "channel" }
)")};
  std::vector<std::string> paths, expected, found;
  for (int file = 0; file < 70; ++file) {
    paths.push_back(space / fmt::format("{}.wav", file));
    if (file % 9 == 4) {
      expected.push_back(fmt::format("{}.0 last: No such file or directory", file));
      continue;
    }
    const Index rate = file % 2 == 0 ? 8000 : 96000;
    std::vector<float> samples;
    for (int clip = 0; clip <= file % 7; ++clip) {
      const int level = (file + clip) % 10;
      samples.insert(samples.end(), rate / 100, float(level) / 16);
      expected.push_back(
          fmt::format("{}.{}{}: {}", file, clip, clip == file % 7 ? " last" : "",
                      level == 0 ? "node checked (test_fail_on_silence): silence" : fmt::format("{0} -{0}", level)));
    }
    synthetic::write_audio(paths.back(), samples, rate, 1);
  }
  CompiledModels compiled_models(model, model.graph.decision());
  with_threads(64, [&] {
    stream(compiled_models, paths, [&](const ClipResult& result) {
      const auto level = [&](Index i) { return std::lround(16 * result.value.all()[i]); };
      found.push_back(fmt::format(
          "{}.{}{}: {}", result.file, result.clip, result.ends_file ? " last" : "",
          result.error ? result.error->what() : fmt::format("{} {}", level(0), level(result.value.size() - 1))));
    });
  });
  CHECK(found == expected);
  CHECK_FAILS(stream(compiled_models, paths,
                     [](const ClipResult& result) {
                       if (result.file == 20) throw Error("disk full");
                     }),
              "disk full");
}

/// Calls `on_take` with each result, and adds each one's number among all files' to `delivered`.
struct NumberingReceiver final : FileReceiver {
  NumberingReceiver(std::vector<Index>& numbers, std::function<void(const ClipResult&)> work)
      : delivered(&numbers), on_take(std::move(work)) {}

  Handling handling(std::size_t /*output*/) const override { return Handling::holds_back; }

  void take(ClipResult result) override {
    on_take(result);
    held.push_back(result.recording->clip_count() * result.file + result.clip);
  }

  void deliver() override { std::ranges::copy(std::exchange(held, {}), std::back_inserter(*delivered)); }

  std::vector<Index>* delivered;
  std::function<void(const ClipResult&)> on_take;
  std::vector<Index> held;
};

std::vector<Index> numbers_delivered(CompiledModels& compiled_models, const std::vector<std::string>& paths,
                                     int threads, const std::function<void(const ClipResult&)>& on_take) {
  std::vector<Index> delivered;
  const auto open_receiver = [&](Index /*file*/) { return std::make_unique<NumberingReceiver>(delivered, on_take); };
  with_threads(threads, [&] { stream_by_file(compiled_models, paths, open_receiver); });
  return delivered;
}

TEST_CASE(
    "a stream gives each file's receiver its clips in order, delivers the files in order, and ends if a receiver "
    "fails") {
  const Workspace space;
  const Model model{space.graph("[nodes]\naudio = { type = 'read_audio', clip = 0.01 }")};
  const std::vector<std::string> paths(40, space.write_scene("a.wav", {8000, 1, 0.2}));
  CompiledModels compiled_models(model, model.graph.decision());
  const auto fail_once = [](const ClipResult& result) {
    if (result.file == 20 && result.clip == 7) throw Error("disk full");
  };
  for (const int threads : {1, 2, 64}) {
    const std::vector<Index> numbers = numbers_delivered(compiled_models, paths, threads, [](const ClipResult&) {});
    CHECK(std::ranges::equal(numbers, std::views::iota(0, 800)));
    CHECK_FAILS(numbers_delivered(compiled_models, paths, threads, fail_once), "disk full");
  }
}

TEST_CASE("a stream works on later files while the first is held up, unless their results are too large to hold") {
  const Workspace space;
  const std::string path = space.write_scene("a.wav", {8000, 1, 0.3});
  for (const bool is_large : {false, true}) {
    const Model model{space.graph("[nodes]\naudio = { type = 'read_audio', clip = 0.1 }",
                                  {is_large ? "audio.channels=1024" : "audio.channels=1", "audio.rate=16000"})};
    CompiledModels compiled_models(model, model.graph.decision());
    std::atomic<bool> second_has_begun = false;
    bool overlapped = false;
    numbers_delivered(compiled_models, {path, path}, 4, [&](const ClipResult& result) {
      if (result.file == 1) second_has_begun = true;
      if (result.file == 1 || !result.ends_file) return;
      if (!is_large) {
        while (!second_has_begun) std::this_thread::yield();
      }
      overlapped = second_has_begun;
    });
    CHECK(overlapped == !is_large);
  }
}

TEST_CASE("a stream reads only a bounded way ahead of its output") {
  const Workspace space;
  const Model model{space.graph("[nodes]\naudio = { type = 'read_audio', clip = 0.01 }")};
  const std::string path = space.write_scene("long.wav", {8000, 1, 5});
  CompiledModels compiled_models(model, model.graph.decision());
  Index read = 0;
  with_threads(2, [&] {
    stream(compiled_models, {path}, [&](const ClipResult& result) {
      fs::remove(path);  // from here on, only clips that were in flight can succeed
      read += result.error ? 0 : 1;
    });
  });
  CHECK((read >= 1 && read <= 16));
}

/// The output of a whole-file graph as [row][step], and how many results it came in.
std::pair<std::vector<Doubles>, int> joined_output(CompiledModels& compiled_models, const std::string& path,
                                                   bool in_blocks) {
  std::vector<Doubles> rows;
  int results = 0;
  const auto add = [&](const ClipResult& result) {
    REQUIRE_MESSAGE(!result.error, result.error.value_or(NodeError("", "")).cause);
    const auto axis = std::ranges::find(result.spec->axes, any_length, &Axis::size) - result.spec->axes.begin();
    const auto [outer, steps, inner] = result.value.all().around(int(axis));
    rows.resize(outer);
    CHECK(std::ssize(rows[0]) == result.first_step * inner);
    for (Index row = 0; row < outer; ++row)
      std::copy_n(&result.value.all()[row * steps * inner], steps * inner, std::back_inserter(rows[row]));
    if (result.ends_file && result.step_count > 0) CHECK(std::ssize(rows[0]) == result.step_count * inner);
    ++results;
  };
  with_threads(64, [&] { stream(compiled_models, {path}, add, {in_blocks}); });
  return {rows, results};
}

/// The largest difference, as a share of the largest value.
double relative_difference(const std::vector<Doubles>& actual, const std::vector<Doubles>& expected) {
  REQUIRE(actual.size() == expected.size());
  Doubles errors, values;
  for (std::size_t row = 0; row < actual.size(); ++row) {
    REQUIRE(actual[row].size() == expected[row].size());
    std::ranges::transform(actual[row], expected[row], std::back_inserter(errors), std::minus());
    std::ranges::copy(expected[row], std::back_inserter(values));
  }
  return check::largest(errors) / check::largest(values);
}

TEST_CASE("a long file gives the same in blocks as whole") {
  const Workspace space;
  const std::string path = space.write_scene("long.wav", {8000, 2, 100.0007});
  const std::string graph = R"([nodes]
audio = { type = "read_audio", channels = "keep" }
cut = { type = "identity", input = "audio" }
stft = { type = "stft", input = "cut", hop = 0.003, padding = "mirror" }
mel = { type = "filterbank", input = "stft", bands = 5 }
slopes = { type = "deltas", input = "mel", reach = 3 }
last = { type = "identity", input = "slopes" }
)";
  for (const std::vector<std::string>& settings : std::vector<std::vector<std::string>>{
           {},
           {"stft.framing=centred_inside", "stft.window=0.001", "stft.fft=256"},
           {"stft.framing=leading", "stft.padding=zeros"},
           {"stft.framing=whole", "flat={type='flatten', input='slopes'}", "last={type='stack_frames', input='flat'}"},
           {"cut={type='segment', length=0.2, hop=0.13}"},
           {"cut={type='segment', length=0.1, hop=0.13}"},
           {"last={type='segment', length=0.2, hop=0.13}"},
           {"cut={type='biquad', highpass=1}"},
           {"last={type='biquad', lowpass=0.5}"},
           {"cut={type='biquad', highpass=1}", "slow={type='biquad', input='mel', lowpass=1}", "slopes.input=slow"},
           {"last={type='concat', input=['mel', 'slopes'], axis='channel'}"}}) {
    INFO(fmt::format("{}", settings));
    const Model model{space.graph(graph, settings)};
    CompiledModels compiled_models(model, model.graph.decision());
    const auto [rows, results] = joined_output(compiled_models, path, true);
    CHECK(results > 2);
    // A filter's sums are grouped from the start of each call, so its last bit may differ.
    const bool has_filter = fmt::format("{}", settings).find("biquad") != std::string::npos;
    CHECK(relative_difference(rows, joined_output(compiled_models, path, false).first) <= (has_filter ? 1e-6 : 0));
  }
}

TEST_CASE("a file too long for a node that needs all of it is refused, naming that node") {
  const Workspace space;
  const Model model{space.graph(R"([nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio", hop = 0.0002, fft = 65536 }
mean = { type = "test_both_signs", input = "stft" }
)")};
  CompiledModels compiled_models(model, model.graph.decision());
  std::string error;
  const auto keep = [&](const ClipResult& result) { error = result.error.value_or(NodeError("", "")).what(); };
  stream(compiled_models, {space.write_scene("long.wav", {8000, 1, 30})}, keep, {true});
  CHECK_CONTAINS(error, "is too long for node mean (test_both_signs), which needs the whole file");
}

TEST_CASE("programs for rates that no longer come are let go") {
  const Model model = load_model("log-mel", {}, registry());
  CompiledModels compiled_models(model, model.graph.decision());
  const auto at_rate = [&](Index rate) { return compiled_models[audio_spec({rate, 0, rate, any_length})]; };
  const std::weak_ptr<const CompiledModel> once = at_rate(8000), often = at_rate(16000);
  for (Index rate = 9000; rate < 9020; ++rate) {
    CHECK(at_rate(rate)->spec().sample_rate == rate);
    CHECK(at_rate(16000) == often.lock());
  }
  CHECK(once.expired());
}

}  // namespace
}  // namespace sonoflow::testing
