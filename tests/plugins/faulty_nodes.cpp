// Each has one of the mistakes that authors make, for `check --plugin` to find.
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

}  // namespace

SONOFLOW_PLUGIN(Unwritten, WrongGradient, Unguarded, SharedScratch, Choosy)
