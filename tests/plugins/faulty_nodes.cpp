// Each has one of the mistakes that authors make, for `check --plugin` to find.
#include <cmath>
#include <sonoflow/plugin.hpp>
#include <thread>

namespace {

using namespace sonoflow;

struct Square {
  static void prepare(Setup& setup) {
    if (setup.input().rank() != 1) fail("needs a vector");
    setup.input().require_last({"feature"});
    setup.add_output(setup.input());
  }

  static void forward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i) call.output()[i] = call.input()[i] * call.input()[i];
  }
};

struct Unwritten : Square {
  static constexpr Info info{.name = "unwritten"};

  static void forward(const Call& call) { std::fill_n(call.output().data, call.output().size() / 8 * 8, 0.0F); }
};

struct WrongGradient : Square {
  static constexpr Info info{.name = "wrong_gradient"};

  static void backward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i)
      call.input_gradient()[i] = 1.9F * call.input()[i] * call.output_gradient()[i];
  }
};

struct Unguarded : Square {
  static constexpr Info info{.name = "unguarded"};

  static void forward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i) call.output()[i] = 1 / call.input()[i];
  }
};

struct SharedScratch : Square {
  static constexpr Info info{.name = "shared_scratch", .traits = SONO_WHOLE_BATCH};

  void forward(const Call& call) const {
    const int others = busy++;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    Square::forward(call);
    call.output()[0] += static_cast<float>(others);
    --busy;
  }

  mutable std::atomic<int> busy = 0;
};

struct Choosy : Square {
  static constexpr Info info{.name = "choosy"};

  static void prepare(Setup& setup) { setup.add_output({{setup.input().axis("coefficient")}}); }
  static void forward(const Call& call) { std::fill_n(call.output().data, call.output().size(), 0.0F); }
};

struct Overrun : Square {
  static constexpr Info info{.name = "overrun"};

  static void forward(const Call& call) {
    std::fill_n(call.output().data, ceil_div(call.output().size(), 8) * 8, 0.0F);
  }
};

void assign(float sum, float* gradient) { gradient[0] = sum; }

void add_past_the_end(float sum, float* gradient) {
  gradient[0] += sum;
  gradient[1] += sum;
}

/// Multiplies by a weight. `store` sets that weight's gradient.
template <void (*store)(float, float*)>
struct Scale : Square {
  static void prepare(Setup& setup) {
    Square::prepare(setup);
    setup.add_weight("gain", {1});
  }

  static void forward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i) call.output()[i] = *call.weight() * call.input()[i];
  }

  static void backward(const Call& call) {
    float sum = 0;
    for (Index i = 0; i < call.input().size(); ++i) {
      if (call.input_gradient()) call.input_gradient()[i] = *call.weight() * call.output_gradient()[i];
      sum += call.input()[i] * call.output_gradient()[i];
    }
    if (call.weight_gradient() != nullptr) store(sum, call.weight_gradient());
  }
};

struct AssignsGradient : Scale<assign> {
  static constexpr Info info{.name = "assigns_gradient"};
};

struct PastGradient : Scale<add_past_the_end> {
  static constexpr Info info{.name = "past_gradient"};
};

struct StaleBinding : Square {
  static constexpr Info info{.name = "stale_binding"};

  static float bind(Host /*host*/, Weights /*weights*/) { return 1; }

  static void forward(const Call& call) {
    Square::forward(call);
    if (call.bound<float>() != nullptr) call.output()[0] += *call.bound<float>();
  }
};

struct BatchDigits : Square {
  static constexpr Info info{.name = "batch_digits", .traits = SONO_WHOLE_BATCH};

  static void forward(const Call& call) {
    Square::forward(call);
    if (call.input().clips > 8) call.output()[0] = std::nextafter(call.output()[0], 0.0F);
  }
};

/// It declares a shorter output for training, but still writes the whole.
struct TrainingShape : Square {
  static constexpr Info info{.name = "training_shape", .traits = SONO_RANDOM};

  static void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (spec.rank() != 1) fail("needs a vector");
    spec.axis("feature").size -= setup.training() ? 1 : 0;
    setup.add_output(spec);
  }
};

/// Adds to each sample the one two steps before it.
struct Echo {
  static void require_mono(const Setup& setup) {
    if (setup.input().rank() != 1 || setup.input().quantity != "samples") fail("needs one channel of samples");
  }

  static void forward(const Call& call) {
    for (Index i = 0; i < call.input().size(); ++i)
      call.output()[i] = call.input()[i] + (i < 2 ? 0 : call.input()[i - 2]);
  }
};

struct ShortReach : Echo {
  static constexpr Info info{.name = "short_reach"};

  static void prepare(Setup& setup) {
    require_mono(setup);
    setup.set_local("time", 1, 1, 0);
    setup.add_output(setup.input());
  }
};

struct UnusedState : Echo {
  static constexpr Info info{.name = "unused_state"};

  static void prepare(Setup& setup) {
    require_mono(setup);
    setup.set_state(2);
    setup.add_output(setup.input());
  }
};

}  // namespace

SONOFLOW_PLUGIN(Unwritten, WrongGradient, Unguarded, SharedScratch, Choosy, Overrun, AssignsGradient, PastGradient,
                StaleBinding, BatchDigits, TrainingShape, ShortReach, UnusedState)
