// Nodes that take the engine down paths which the bundled ones do not.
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

SONOFLOW_PLUGIN(FailOnSilence, BothSigns, Slow, WriteCount)
