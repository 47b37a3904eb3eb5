// The bundled signal graphs, on tones whose results are known.
#include <cmath>
#include <numbers>
#include <sstream>

#include "tests/support/arrays.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr double amplitude = 0.5;
constexpr int float_wave = 0x10006;  // libsndfile's code

void write_tone(const Workspace& space, const std::string& name, double hertz, Index rate, Index seconds) {
  std::vector<float> samples(rate * seconds);
  for (Index i = 0; i < std::ssize(samples); ++i)
    samples[i] = float(amplitude * std::sin(2 * std::numbers::pi * hertz * double(i) / double(rate)));
  synthetic::write_audio(space / name, samples, rate, 1, float_wave);
}

/// The cells after the file and the two times.
std::vector<double> numbers_of(const std::string& row) {
  std::vector<double> numbers;
  std::istringstream cells(row.substr(row.find(',') + 1));
  for (std::string cell; std::getline(cells, cell, ',');) numbers.push_back(std::stod(cell));
  return {numbers.begin() + 2, numbers.end()};
}

/// One frame of [rows, frames].
std::vector<float> middle_frame(const std::vector<float>& values, std::size_t rows) {
  std::vector<float> frame;
  const std::size_t frames = values.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) frame.push_back(values[row * frames + frames / 2]);
  return frame;
}

Index strongest(const std::vector<float>& values) { return std::ranges::max_element(values) - values.begin(); }

/// Equations E.1 and E.6 of IEC 61672-1, in dB.
double standard_weighting(char curve, double hertz) {
  const double squared = hertz * hertz, top = 12194.0 * 12194;
  const double c = top * squared / ((squared + 20.6 * 20.6) * (squared + top));
  if (curve == 'C') return 20 * std::log10(c) + 0.062;
  return 20 * std::log10(c * squared / std::sqrt((squared + 107.7 * 107.7) * (squared + 737.9 * 737.9))) + 2;
}

TEST_CASE("the weightings follow the standard's curves, far inside the limits of class 1") {
  for (const Index rate : {8000, 44100, 48000, 96000}) {
    const Workspace space;
    space.write("graph.toml", R"([nodes]
audio = { type = "read_audio", clip = 1 }
weighted = { type = "biquad", input = "audio" }
level = { type = "level", input = "weighted" }
)");
    for (const int hertz : {10, 32, 125, 500, 1000, 2000, 3150, 6300, 10000, 12500, 16000, 20000}) {
      if (hertz < 0.46 * double(rate)) write_tone(space, fmt::format("in/{}.wav", hertz), hertz, rate, 2);
    }
    for (const char curve : {'A', 'C'}) {
      const auto rows =
          lines_of(space.succeed(fmt::format("run graph.toml in --set weighted.weighting={}", curve)).out);
      REQUIRE(rows.size() > 14);
      for (std::size_t second_clip = 2; second_clip < rows.size(); second_clip += 2) {
        INFO(rate, ' ', curve, ' ', rows[second_clip]);
        const double hertz = std::stod(rows[second_clip].substr(3));
        const double gain = numbers_of(rows[second_clip])[0] - 10 * std::log10(amplitude * amplitude / 2);
        const double allowed = hertz > 16000 ? 0.8 : rate == 8000 ? 0.3 : 0.1;
        CHECK(std::abs(gain - standard_weighting(curve, hertz)) < allowed);
      }
    }
  }
}

TEST_CASE("sound-level measures a calibrator's tone, and drops what lies outside its band") {
  const Workspace space;
  write_tone(space, "in/tone.wav", 1000, 48000, 2);
  write_tone(space, "in/hum.wav", 25, 48000, 2);
  space.succeed("run sound-level in -o out --set calibration=103.03 --set low=200 --set quiet=50");
  const auto rows = lines_of(space.read("out/levels.csv"));
  REQUIRE(rows.size() == 1 + 2);
  CHECK(rows[0] == "file,start,end,rms_db,peak_db");
  CHECK(std::abs(numbers_of(rows[2])[0] - 94) < 0.01);
  CHECK(std::abs(numbers_of(rows[2])[1] - 97.01) < 0.03);
  const std::vector<float> tenths = values_of_npy(space.read("out/history/tone.npy"));
  REQUIRE(tenths.size() == 20);
  CHECK(std::abs(tenths.back() - 94) < 0.01);
}

TEST_CASE("sound-level counts each instant once at any rate, and sums a file up by its energy") {
  const Workspace space;
  constexpr Index rate = 16000;
  std::vector<float> samples(rate * 9 / 4);  // two faint seconds, and a loud quarter
  for (Index i = 0; i < std::ssize(samples); ++i)
    samples[i] = float((i < 2 * rate ? 1e-4 : amplitude) * std::sin(2 * std::numbers::pi * 1000 * double(i) / rate));
  synthetic::write_audio(space / "a.wav", samples, rate, 1, float_wave);
  const double loud = 10 * std::log10(amplitude * amplitude / 2);

  CHECK_CONTAINS(space.succeed("run sound-level a.wav -o out").err, "the lowpass at 20000 Hz is left out");
  const auto rows = lines_of(space.read("out/levels.csv"));
  REQUIRE(rows.size() == 1 + 3);
  CHECK(std::abs(numbers_of(rows[2])[0] - -83.01) < 0.02);
  CHECK_CONTAINS(rows[3], ",2.000000,2.250000,");
  CHECK(std::abs(numbers_of(rows[3])[0] - loud) < 0.02);
  const std::vector<float> tenths = values_of_npy(space.read("out/history/a.npy"));
  REQUIRE(tenths.size() == 30);
  CHECK(std::abs(tenths[22] - loud) < 0.02);
  CHECK(std::ranges::count_if(tenths, [](float level) { return std::isnan(level); }) == 7);

  const auto summary = [&](const std::string& options) {
    return numbers_of(lines_of(space.succeed("run sound-level a.wav --per-file --format csv " + options).out).at(1));
  };
  const double mean = loud - 10 * std::log10(9);
  CHECK(std::abs(summary("--tap second")[0] - mean) < 0.02);
  CHECK(summary("--tap second")[1] == numbers_of(rows[3])[1]);
  CHECK(std::abs(summary("--tap tenths")[0] - mean) < 0.02);
  CHECK(std::abs(20 * std::log10(summary("--tap tenths --set tenths.scale=linear")[0]) - mean) < 0.02);
  CHECK(std::abs(summary("--tap second --set calibration=120 --set quiet=40")[0] - (loud + 120)) < 0.02);
}

TEST_CASE("levels keep their names through a concat, and per_file refuses those that lost them") {
  const Workspace space;
  write_tone(space, "a.wav", 1000, 8000, 2);
  space.write("graph.toml", R"([nodes]
audio = { type = "read_audio", clip = 1 }
all = { type = "biquad", input = "audio", lowpass = 4000 }
level = { type = "level", input = "all", measures = "rms peak" }
both = { type = "concat", input = ["level", "level"] }
cut = { type = "slice", input = "both", over = "feature", end = 1 }
)");
  const std::string run = "run graph.toml a.wav --per-file --tap ";
  CHECK_CONTAINS(space.succeed(run + "both").out, "end,rms_db_0,peak_db_0,rms_db_1,peak_db_1\n");
  const auto rows = lines_of(space.succeed(run + "both --set both.prefixes=a,b").out);
  CHECK(rows.at(0) == "file,start,end,a_rms_db,a_peak_db,b_rms_db,b_peak_db");
  CHECK(numbers_of(rows.at(1))[3] == doctest::Approx(20 * std::log10(amplitude)));
  CHECK_CONTAINS(space.sonoflow(run + "cut").err, "per_file must tell RMS levels from peaks");
}

TEST_CASE("music-features resolves a low note, and describes a tone") {
  const Workspace space;
  write_tone(space, "in/a1.wav", 55, 22050, 2);
  write_tone(space, "in/e5.wav", 659.255, 22050, 2);
  space.succeed("run music-features in -o out");

  const std::vector<float> low = middle_frame(values_of_npy(space.read("out/constant_q/a1.npy")), 84);
  const double window = 22050.0 / 55 / std::tanh(std::numbers::ln2 / 12);
  CHECK(low[9] == doctest::Approx(20 * std::log10(amplitude / 2 * std::sqrt(window))).epsilon(1e-4));
  CHECK(std::max(low[8], low[10]) < low[9] - 5);
  CHECK(strongest(middle_frame(values_of_npy(space.read("out/chroma/e5.npy")), 12)) == 4);

  const auto rows = lines_of(space.read("out/descriptors.csv"));
  CHECK(rows[0] == "file,start,end,centroid,bandwidth,rolloff,flatness,flux,rms,zero_crossings");
  const std::vector<double> described = numbers_of(rows[rows.size() - 40]);
  CHECK(std::abs(described[0] - 659.255) < 1);
  CHECK(std::abs(described[2] - 659.255) < 22050.0 / 2048 * 1.5);
  CHECK(described[3] < 1e-6);
  CHECK(std::abs(described[5] - amplitude / std::numbers::sqrt2) < 1e-3);
  CHECK(std::abs(described[6] - 2 * 659.255 / 22050) < 1e-3);
}

TEST_CASE("kaldi-fbank has Kaldi's frames and scale") {
  const Workspace space;
  write_tone(space, "a.wav", 2000, 16000, 1);
  space.succeed("run kaldi-fbank a.wav -o a.npy");
  const std::vector<float> logs = values_of_npy(space.read("a.npy"));
  REQUIRE(logs.size() == 98 * 80);

  // The triangles add up to 1, so the bands hold half of the transform's energy.
  double energy = 0, expected = 0;
  for (int band = 0; band < 80; ++band) energy += std::exp(logs[band]);
  const double emphasis = 1 + 0.97 * 0.97 - 2 * 0.97 * std::cos(std::numbers::pi / 4);
  for (int i = 0; i < 400; ++i) expected += std::pow(std::sin(std::numbers::pi * i / 399), 3.4);
  expected *= 512.0 / 2 * emphasis * std::pow(32768 * amplitude, 2) / 2;
  CHECK(energy == doctest::Approx(expected).epsilon(1e-4));
}

TEST_CASE("a wrong wiring of a signal node says what would join it") {
  const Workspace space;
  const auto error_of = [&](const std::string& type, const std::string& input) {
    space.write("graph.toml", fmt::format(R"(output = "last"
[nodes]
audio = {{ type = "read_audio", clip = 1 }}
stft = {{ type = "stft", input = "audio" }}
mel = {{ type = "filterbank", input = "stft", bands = 8 }}
last = {{ type = "{}", input = "{}" }})",
                                          type, input));
    return space.sonoflow("check graph.toml").err;
  };
  CHECK_CONTAINS(error_of("descriptors", "mel"), "power values of [frequency 8, time 51]; add a transpose");
  CHECK_CONTAINS(error_of("pcen", "stft"), "add a filterbank");
  CHECK_CONTAINS(error_of("chroma", "mel"), "straight from an stft or a cqt");
  CHECK_CONTAINS(error_of("gate", "mel"), "add a level of the audio as its second input");
  CHECK_CONTAINS(error_of("cqt", "stft"), "give it the reader");
}

}  // namespace
}  // namespace sonoflow::testing
