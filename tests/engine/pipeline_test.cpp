#include <future>
#include <sonoflow/pipeline.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("samples in memory give what their file gives, from any number of threads at once") {
  const Workspace space;
  const Pipeline model(STORED_FILES "/format-1.model"),
      features("log-mel", {.settings = {"mel.bands=7"}, .threads = 1});
  std::vector<std::future<void>> callers;
  for (std::size_t scene = 0; scene < synthetic::scene_names.size(); ++scene) {
    callers.push_back(std::async(std::launch::async, [&, scene] {
      const synthetic::Format format{8000 + 4000 * Index(scene), 1 + Index(scene % 2), 1.3};
      const std::vector<float> samples = synthetic::make_scene(scene, format, 1);
      const std::string file = space / fmt::format("{}.wav", scene);
      synthetic::write_audio(file, samples, format.rate, format.channels, 0x10006);  // as floats
      const Samples held{samples, format.rate, format.channels};
      model.classify({file}, [&](const Decision& decision) {
        CHECK(decision.scores == model.classify(held).scores);
        CHECK(decision.label ==
              model.labels().at(std::ranges::find(decision.scores, decision.score) - decision.scores.begin()));
      });
      CHECK(model.run(held).back().end == doctest::Approx(1.3));
      const Output mel = features.run(held).at(0);
      CHECK(mel.values == features.run(file).at(0).values);
      CHECK(message(mel.spec) ==
            fmt::format("[frequency 7, time {}]", 1 + std::ssize(samples) / format.channels / 512));
    }));
  }
  for (auto& caller : callers) caller.get();

  const std::vector<float> bad{0, NAN, 0};
  CHECK_FAILS(model.classify({bad, 8000}), "the samples: node audio (read_audio): holds samples that are not finite");
  CHECK_FAILS(model.classify({bad, 8000, 2}), "3 values are not whole frames of 2");
  CHECK_FAILS(model.run(Samples{{}, 8000}), "holds no audio");
  CHECK_FAILS(features.classify({bad, 8000}), "a graph has no labels");
}

}  // namespace
}  // namespace sonoflow::testing
