// Nodes that take the engine down paths which the bundled ones do not.
#include <csignal>
#include <sonoflow/plugin.hpp>
#include <thread>

namespace {

using namespace sonoflow;

struct FailOnSilence {
  static constexpr Info info{.name = "test_fail_on_silence",
                             .summary = "Passes its input on, unless it starts with 0."};

  static void prepare(Setup& setup) { setup.add_output(setup.input()); }

  static void forward(const Call& call) {
    if (call.input()[0] == 0) fail("silence");
    std::copy_n(call.input().data, call.input().size(), call.output().data);
  }
};

struct BothSigns {
  static constexpr Info info{.name = "test_both_signs", .summary = "Gives x, and -x on a second output."};

  static void prepare(Setup& setup) {
    setup.add_output(setup.input());
    setup.add_output(setup.input(), "negative");
  }

  static void forward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i) {
      call.output(0)[i] = call.input()[i];
      call.output(1)[i] = -call.input()[i];
    }
  }

  static void backward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i)
      call.input_gradient()[i] = call.output_gradient(0)[i] - call.output_gradient(1)[i];
  }
};

struct Slow {
  static constexpr Info info{
      .name = "test_slow",
      .summary = "Passes its input on; slowly if TEST_SLOW is set, so that a kill finds it at work.",
      .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  static void prepare(Setup& setup) { setup.add_output(setup.input()); }

  static void forward(const Call& call) {
    if (std::getenv("TEST_SLOW") != nullptr) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::copy_n(call.input().data, call.input().size(), call.output().data);
  }
};

struct BoundOffset {
  static constexpr Info info{
      .name = "test_bound_offset",
      .summary = "Adds a learned number. If strict, it fails unless that is bound exactly when it is final.",
      .traits = SONO_WHOLE_BATCH};

  bool strict = false;

  void parameters(Parameters& p) { p.add("strict", strict, "Whether to check when it is bound."); }

  static void prepare(Setup& setup) {
    setup.add_weight("offset", {1});
    setup.add_output(setup.input());
  }

  static void initialize(Weights weights, Random& /*random*/) { weights[0][0] = 1; }
  static float bind(Host /*host*/, Weights weights) { return weights[0][0]; }

  void forward(const Call& call) const {
    const auto* bound = call.bound<float>();
    const bool is_final = !call.training() && call.calibration_batch() == 0;
    if (strict && is_final != (bound != nullptr)) fail(is_final ? "is not bound" : "is bound too early");
    if (bound != nullptr && *bound != call.weight()[0]) fail("is bound to other weights");
    for (Index i = 0; i < call.input().size(); ++i) call.output()[i] = call.input()[i] + call.weight()[0];
  }

  static void backward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i) {
      if (call.input_gradient()) call.input_gradient()[i] = call.output_gradient()[i];
      if (call.weight_gradient() != nullptr) call.weight_gradient()[0] += call.output_gradient()[i];
    }
  }
};

struct RollClips {
  static constexpr Info info{
      .name = "test_roll_clips",
      .summary = "Gives each clip the next one's values, and changes the targets in place, as version 2 allowed.",
      .traits = SONO_WHOLE_BATCH | SONO_RANDOM};

  static void prepare(Setup& setup) { setup.add_output(setup.input()); }

  static void forward(const Call& call) {
    const Tensor in = call.input(), targets = call.targets();
    const Index shift = call.training() ? 1 : 0;
    std::rotate_copy(in.data, in.data + shift * in.clip_size(), in.data + in.size(), call.output().data);
    std::rotate(targets.data, targets.data + shift * targets.clip_size(), targets.data + targets.size());
  }
};

struct Crash {
  static constexpr Info info{.name = "test_crash",
                             .summary = "Passes its input on, but ends the process if that starts with `level`."};

  std::string by = "segv";
  double level = 0.75;

  void parameters(Parameters& p) {
    p.add("by", by, "How it crashes; helper does so on another thread, if there is one.")
        .words("segv bus fpe ill abort stack helper exit");
    p.add("level", level, "The first value of an input that it crashes on.");
  }

  static void prepare(Setup& setup) { setup.add_output(setup.input()); }

  void forward(const Call& call) const {
    if (call.input()[0] == static_cast<float>(level)) crash(call);
    std::copy_n(call.input().data, call.input().size(), call.output().data);
  }

  void crash(const Call& call) const {
    if (by == "abort") std::abort();
    if (by == "exit") std::exit(0);
    if (by == "stack") descend(INT64_MAX);
    if (by == "helper") {
      const std::thread::id caller = std::this_thread::get_id();
      call.parallel_for(1000, [&](Index /*piece*/) {
        if (std::this_thread::get_id() != caller) descend(INT64_MAX);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      });
    }
    std::raise(by == "bus" ? SIGBUS : by == "fpe" ? SIGFPE : by == "ill" ? SIGILL : SIGSEGV);
  }

  static void descend(Index depth) {
    volatile char frame[1024] = {};
    if (depth > 0) descend(depth - 1);
    frame[0] = frame[1];
  }
};

struct WriteCount {
  static constexpr Info info{.name = "write_count",
                             .summary = "Numbers the clips of all inputs, so it needs them in order.",
                             .role = SONO_WRITER,
                             .extensions = "count"};

  void write(const Record& record) {
    if (record.opens_output != 0) record.emit("clips\n");
    record.emit(message(++clips, " ", record.file, "\n"));
  }

  int clips = 0;
};

}  // namespace

SONOFLOW_PLUGIN(FailOnSilence, BothSigns, Slow, BoundOffset, RollClips, Crash, WriteCount)
