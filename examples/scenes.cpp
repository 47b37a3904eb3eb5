#include "examples/scenes.hpp"

#include <sndfile.hh>
#include <sonoflow/random.hpp>

namespace sonoflow::synthetic {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// One scene's source, sample by sample.
class Voice {
 public:
  Voice(std::size_t scene, double rate, Random& random)
      : scene_(scene),
        step_(1 / rate),
        pitch_(random.uniform(0.8, 1.25)),
        tempo_(random.uniform(0.7, 1.4)),
        time_(random.uniform(0, 10)) {}

  double next(double noise) {
    time_ += step_;
    const double beat = std::fmod(4 * tempo_ * time_, 1);
    switch (scene_) {
      case 0:  // rising chirps
        return tone(2000 + 900 * beat) * std::max(std::sin(turn * beat), 0.0);
      case 1:  // a low buzz
        return std::pow(tone(70), 9) * (0.8 + 0.2 * std::sin(turn * beat));
      case 2:  // bright hiss
        return (noise - std::exchange(previous_, noise)) / 2;
      case 3:  // a slow wail
        return tone(800 + 250 * std::sin(turn * tempo_ * time_));
      default:  // short bursts
        return noise * std::exp(-40 * beat);
    }
  }

 private:
  double tone(double hertz) { return std::sin(phase_ += turn * hertz * pitch_ * step_); }

  std::size_t scene_;
  double step_, pitch_, tempo_, time_;
  double phase_ = 0, previous_ = 0;
};

}  // namespace

std::vector<float> make_scene(std::size_t scene, const Format& format, std::uint64_t key) {
  Random random(key);
  const auto rate = static_cast<double>(format.rate);
  Voice voice(scene, rate, random);
  const double level = random.uniform(0.1, 0.5), background = random.uniform(0.005, 0.04);
  std::vector<float> samples;
  for (Index frame = 0; frame < std::llround(format.seconds * rate); ++frame) {
    const double source = level * voice.next(random.uniform(-1, 1));
    for (Index channel = 0; channel < format.channels; ++channel) {
      samples.push_back(
          static_cast<float>(source / static_cast<double>(channel + 1) + random.uniform(-background, background)));
    }
  }
  return samples;
}

void write_audio(const std::filesystem::path& path, const std::vector<float>& interleaved, Index rate, Index channels,
                 int encoding) {
  std::filesystem::create_directories(path.parent_path());
  SndfileHandle file(path.c_str(), SFM_WRITE, encoding != 0 ? encoding : SF_FORMAT_WAV | SF_FORMAT_PCM_16,
                     static_cast<int>(channels), static_cast<int>(rate));
  if (file.error() != 0 || file.write(interleaved.data(), std::ssize(interleaved)) != std::ssize(interleaved)) {
    fail("cannot write ", path, ": ", file.strError());
  }
}

void write_scenes(const std::filesystem::path& folder, int count, const Format& format, std::uint64_t seed) {
  for (std::size_t scene = 0; scene < scene_names.size(); ++scene) {
    for (int i = 1; i <= count; ++i) {
      write_audio(folder / scene_names[scene] / message(i, ".wav"),
                  make_scene(scene, format, derive_key(derive_key(seed, scene), i)), format.rate, format.channels);
    }
  }
}

}  // namespace sonoflow::synthetic
