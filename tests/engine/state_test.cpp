// State that a node carries through a file's clips.
#include "engine/runtime/stream.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index rate = 8000;
constexpr int float_wave = 0x10006;  // libsndfile's
constexpr double decay = 0.999;

/// y[t] = x[t] + decay * y[t - 1], which remembers far more than a clip.
constexpr const char* graph = R"([nodes]
audio = { type = "read_audio", clip = 0.01 }
checked = { type = "test_fail_on_silence", input = "audio" }
summed = { type = "biquad", input = "checked", sections = "1 0 0 1 -0.999 0" }
)";

std::vector<float> never_silent(Index count, std::uint64_t key) {
  std::vector<float> samples = synthetic::make_scene(2, {rate, 1, double(count) / rate}, key);
  samples.resize(count);
  for (float& sample : samples) sample = sample / 4 + 0.5F;
  return samples;
}

/// Of a result from a filter that started from zero at sample `start`.
double largest_error(const ClipResult& result, const std::vector<float>& samples, Index start) {
  double sum = 0, error = 0;
  for (Index t = start; t < result.end_sample; ++t) {
    sum = samples[t] + decay * sum;
    if (t >= result.first_sample)
      error = std::max(error, std::abs(result.value.all()[t - result.first_sample] / sum - 1));
  }
  return error;
}

std::vector<ClipResult> results_of(const Model& model, const std::vector<std::string>& paths) {
  CompiledModels compiled_models(model, model.graph.decision());
  std::vector<ClipResult> results;
  with_threads(8,
               [&] { stream(compiled_models, paths, [&](const ClipResult& result) { results.push_back(result); }); });
  return results;
}

TEST_CASE("state runs on through each file's clips, however they overlap, and starts from zero in each file") {
  const Workspace space;
  std::vector<std::vector<float>> files;
  std::vector<std::string> paths;
  for (const Index length : {800, 801, 879, 80, 81, 1234}) {
    paths.push_back(space / fmt::format("{}.wav", length));
    synthetic::write_audio(paths.back(), files.emplace_back(never_silent(length, length)), rate, 1, float_wave);
  }
  for (const std::string hop : {"0.01", "0.007", "0.001"}) {
    const std::vector<ClipResult> results = results_of({space.graph(graph, {"audio.hop=" + hop})}, paths);
    CHECK(results.size() >= 51);
    for (const ClipResult& result : results) CHECK(largest_error(result, files[result.file], 0) < 1e-6);
  }
}

TEST_CASE("state starts again from zero after a gap, and after a clip that failed before it") {
  const Workspace space;
  std::vector<float> samples = never_silent(400, 1);
  synthetic::write_audio(space / "a.wav", samples, rate, 1, float_wave);
  const std::vector<ClipResult> apart = results_of({space.graph(graph, {"audio.hop=0.02"})}, {space / "a.wav"});
  REQUIRE(apart.size() == 3);
  for (const ClipResult& result : apart) CHECK(largest_error(result, samples, result.first_sample) < 1e-6);

  samples[160] = 0;
  synthetic::write_audio(space / "b.wav", samples, rate, 1, float_wave);
  const std::vector<ClipResult> broken = results_of({space.graph(graph)}, {space / "b.wav"});
  REQUIRE(broken.size() == 5);
  CHECK(largest_error(broken[1], samples, 0) < 1e-6);
  CHECK(broken[2].error.has_value());
  CHECK(largest_error(broken[4], samples, 240) < 1e-6);
}

TEST_CASE("live input carries state as a file does, also into a last clip that overlaps") {
  const Workspace space;
  space.graph(graph);
  const std::string wave = space.read(space.write_scene("a.wav", {rate, 1, 0.0555}, 2));
  space.write("a.raw", wave.substr(44));
  const auto without_names = [&](const std::string& arguments) {
    std::vector<std::string> rows =
        lines_of(space.succeed("run graph.toml --set checked.type=identity " + arguments).out);
    for (std::string& row : rows) row.erase(0, row.find(','));
    return rows;
  };
  for (const std::string hop : {"0.01", "0.004"}) {
    const std::vector<std::string> of_file = without_names("a.wav --set audio.hop=" + hop);
    CHECK(of_file.size() == 1 + 444);
    CHECK(bool(without_names("- --pcm s16le:8000:1 < a.raw --set audio.hop=" + hop) == of_file));
  }
}

TEST_CASE("biquad refuses what is no filter, and state is refused on segments") {
  const Workspace space;
  for (const auto& [settings, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"summed.sections=''"}, "needs a highpass, a lowpass, a weighting or sections"},
           {{"summed.sections=1 0 0 1 0"}, "holds 5 numbers"},
           {{"summed.sections=1 0 0 1 0 x"}, "\"x\", which is not a finite number"},
           {{"summed.sections=1 0 0 0 0 0"}, "an a0 of 0"},
           {{"summed.sections=1 0 0 1 -1 0"}, "section 1 is not stable"},
           {{"summed.highpass=4000", "audio.rate=8000"}, "must be below half the rate, 4000 Hz"},
           {{"summed.lowpass=100", "summed.highpass=200"}, "must be below lowpass"},
           {{"checked={type='segment', length=0.002}"}, "carries state along time"}}) {
    const Model model{space.graph(graph, settings)};
    CHECK_FAILS(CompiledModels(model, model.graph.decision()), cause);
  }
}

}  // namespace
}  // namespace sonoflow::testing
