#include <rapidcheck.h>

#include <deque>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/stream.hpp"
#include "tests/nodes/subject.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

struct CheckingJob final : Job {
  CheckingJob(const std::vector<std::vector<int>>& steps, int failing)
      : before(&steps), runs(steps.size()), failing_step(failing) {}

  void run(int step) override {
    if (step == failing_step) throw Error("step {}", step);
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
    with_threads(8, [&] {
      Flow flow(before);
      for (int i = 0; i < 40; ++i) flow.submit(jobs.emplace_back(before, i % 5 == 0 ? i % int(before.size()) : -1));
      flow.wait();
    });
    for (const CheckingJob& job : jobs) RC_ASSERT((job.faults == 0 && job.finishes == 1));
  }));
}

TEST_CASE("clips cover any file, with none reaching past its end") {
  CHECK(rc::check([] {
    const Recording file{"", {}, {100, 0, *rc::gen::inRange<Index>(1, 1000), *rc::gen::inRange<Index>(1, 300)}};
    Index covered = 0;
    for (Index clip = 0; clip < file.clip_count(); ++clip) {
      RC_ASSERT((file.clip_start(clip) <= covered && file.clip_end(clip) > covered));
      RC_ASSERT(file.clip_end(clip) - file.clip_start(clip) == std::min(file.clip_length(), file.layout.length));
      covered = file.clip_end(clip);
    }
    RC_ASSERT(covered == file.layout.length);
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
  with_threads(8, [&] {
    stream(model, model.graph.decision(), paths, [&](const ClipResult& result) {
      const auto level = [&](Index i) { return std::lround(16 * result.value.all()[i]); };
      found.push_back(fmt::format(
          "{}.{}{}: {}", result.file, result.clip, result.ends_file ? " last" : "",
          result.error.empty() ? fmt::format("{} {}", level(0), level(result.value.size() - 1)) : result.error));
    });
  });
  CHECK(found == expected);
  CHECK_FAILS(stream(model, model.graph.decision(), paths,
                     [](const ClipResult& result) {
                       if (result.file == 20) throw Error("disk full");
                     }),
              "disk full");
}

TEST_CASE("a stream reads only a bounded way ahead of its output") {
  const Workspace space;
  const Model model{space.graph("[nodes]\naudio = { type = 'read_audio', clip = 0.01 }")};
  const std::string path = space.write_scene("long.wav", {8000, 1, 5});
  Index read = 0;
  with_threads(2, [&] {
    stream(model, model.graph.decision(), {path}, [&](const ClipResult& result) {
      fs::remove(path);  // from here on, only clips that were in flight can succeed
      read += result.error.empty() ? 1 : 0;
    });
  });
  CHECK((read >= 1 && read <= 16));
}

}  // namespace
}  // namespace sonoflow::testing
