#include <sndfile.h>

#include "engine/runtime/reader.hpp"
#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr int wav16 = SF_FORMAT_WAV | SF_FORMAT_PCM_16, wav24 = SF_FORMAT_WAV | SF_FORMAT_PCM_24;
constexpr int wav_float = SF_FORMAT_WAV | SF_FORMAT_FLOAT, flac = SF_FORMAT_FLAC | SF_FORMAT_PCM_24;

/// What each channel of a test file holds. It fades in and out, so resampling has no edge to ring at.
double tone(Index channel, double time, double seconds) {
  const double fade = std::pow(std::sin(std::numbers::pi * time / seconds), 2);
  return 0.8 * fade * std::sin(2 * std::numbers::pi * (211 + 170 * double(channel)) * time + double(channel));
}

struct SourceCase {
  std::string settings;
  synthetic::Format file;
  int encoding;
  std::string output;
  std::vector<Doubles> gains;  // [output channel][the file's]
  std::vector<Index> starts;
  double tolerance;
};

const std::vector<SourceCase> source_cases{
    {"", {8000, 1, 5.001}, wav16, "[time any]", {{1}}, {0}, 1e-4},
    {"", {48000, 2, 0.7003}, wav24, "[time any]", {{0.5, 0.5}}, {0}, 1e-6},
    {"channels = 'keep'", {8000, 3, 0.5}, wav24, "[channel 3, time any]", {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0}, 1e-6},
    {"channels = 'keep', pick = [2, 0]",
     {8000, 3, 0.5},
     flac,
     "[channel 2, time any]",
     {{0, 0, 1}, {1, 0, 0}},
     {0},
     1e-6},
    {"pick = 1", {8000, 2, 0.5}, wav16 | SF_ENDIAN_BIG, "[time any]", {{0, 1}}, {0}, 1e-4},
    {"channels = 2", {8000, 1, 0.5}, SF_FORMAT_AIFF | SF_FORMAT_PCM_24, "[channel 2, time any]", {{1}, {1}}, {0}, 1e-6},
    {"channels = 2", {8000, 3, 0.5}, wav_float, "[channel 2, time any]", {{0.5, 0, 0.5}, {0, 1, 0}}, {0}, 1e-6},
    {"clip = 1", {8000, 2, 2.5}, wav24, "[time 8000]", {{0.5, 0.5}}, {0, 8000, 12000}, 1e-6},
    {"clip = 1", {8000, 1, 2.5}, flac, "[time 8000]", {{1}}, {0, 8000, 12000}, 1e-6},
    {"clip = 1", {44100, 1, 2.5}, SF_FORMAT_OGG | SF_FORMAT_VORBIS, "[time 44100]", {{1}}, {0, 44100, 66150}, 0.06},
    {"clip = 1",
     {48000, 2, 2.5},
     SF_FORMAT_OGG | SF_FORMAT_OPUS,
     "[time 48000]",
     {{0.5, 0.5}},
     {0, 48000, 72000},
     0.06},
    {"clip = 1",
     {44100, 1, 2.5},
     SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III,
     "[time 44100]",
     {{1}},
     {0, 44100, 66150},
     0.06},
    {"clip = 1",
     {8000, 2, 2.5},
     SF_FORMAT_RF64 | SF_FORMAT_PCM_32,
     "[time 8000]",
     {{0.5, 0.5}},
     {0, 8000, 12000},
     1e-6},
    {"", {8000, 1, 0.5}, SF_FORMAT_WAVEX | SF_FORMAT_PCM_U8, "[time any]", {{1}}, {0}, 0.02},
    {"", {8000, 1, 0.5}, SF_FORMAT_WAV | SF_FORMAT_ULAW, "[time any]", {{1}}, {0}, 0.03},
    {"clip = 1", {8000, 1, 0.3}, wav_float, "[time 8000]", {{1}}, {0}, 1e-6},
    {"clip = 0.5, rate = 44100", {48000, 1, 1.3}, wav_float, "[time 22050]", {{1}}, {0, 22050, 35280}, 1e-4},
    {"clip = 0.5, rate = 22050, channels = 2",
     {8001, 2, 1},
     wav_float,
     "[channel 2, time 11025]",
     {{1, 0}, {0, 1}},
     {0, 11025},
     1e-4},
    {"rate = 2000", {96000, 1, 1}, wav_float, "[time any]", {{1}}, {0}, 1e-3},
};

std::string write_tones(const Workspace& space, const SourceCase& example) {
  const auto [rate, channels, seconds] = example.file;
  std::vector<float> samples(std::llround(seconds * double(rate)) * channels);
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const Index frame = i / channels;
    samples[i] = float(tone(i % channels, double(frame) / double(rate), seconds));
  }
  synthetic::write_audio(space / "tones", samples, rate, channels, example.encoding);
  return space / "tones";
}

void check_clip(const SourceCase& example, const Recording& recording, Index clip, const Batch& samples) {
  CHECK(recording.clip_start(clip) == example.starts[clip]);
  double worst = 0;
  const Index length = recording.clip_length();
  for (Index i = 0; i < samples.size(); ++i) {
    const double time = recording.seconds((example.starts[clip] + i % length) % recording.length);
    double expected = 0;
    for (Index c = 0; c < example.file.channels; ++c)
      expected += example.gains[i / length][c] * tone(c, time, example.file.seconds);
    worst = std::max(worst, std::abs(samples.buffer()[i] - expected));
  }
  CHECK(worst <= example.tolerance);
}

void check_bad_files(const Reader& reader) {
  const Workspace space;
  CHECK_CONTAINS(reader.probe(space / "missing.wav").error, "No such file");
  CHECK_CONTAINS(reader.probe(space.write("notes.wav", "Tuesday: recorded the station.")).error,
                 "cannot be read as audio");
  CHECK_CONTAINS(reader.probe(space.write_scene("empty.wav", {8000, 1, 0})).error, "holds no audio");
  synthetic::write_audio(space / "nan.wav", {0, NAN, 0}, 8000, 1, wav_float);
  CHECK_FAILS(reader.read(reader.probe(space / "nan.wav"), 0), "not finite");
  for (const int encoding :
       {wav16, wav_float, flac, SF_FORMAT_RF64 | SF_FORMAT_PCM_16, SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
        SF_FORMAT_AU | SF_FORMAT_PCM_16, SF_FORMAT_W64 | SF_FORMAT_PCM_16, SF_FORMAT_OGG | SF_FORMAT_VORBIS,
        SF_FORMAT_OGG | SF_FORMAT_OPUS, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}) {
    INFO(fmt::format("encoding {:x}", encoding));
    synthetic::write_audio(space / "cut", synthetic::make_scene(2, {8000, 1, 20}, 1), 8000, 1, encoding);
    CHECK(reader.probe(space / "cut").remarks.empty());
    fs::resize_file(space / "cut", fs::file_size(space / "cut") / 2);
    const Recording cut = reader.probe(space / "cut");
    CHECK(std::abs(cut.duration() - 10) < 2.5);
    CHECK_CONTAINS(fmt::format("{}", cut.remarks), "is cut off");
    CHECK(reader.read(cut, 0).size() == cut.length);
  }
}

}  // namespace

int check_reader(const NodeType& type) {
  if (std::string(type.name) == "read_npy") return check_npy_reader();
  if (std::string(type.name) != "read_audio") return 0;
  const Workspace space;
  for (const SourceCase& example : source_cases) {
    INFO(example.settings, " on encoding ", example.encoding);
    const Reader reader(make_node(type.name, example.settings));
    const Recording recording = reader.probe(write_tones(space, example));
    REQUIRE(recording.error == "");
    CHECK(message(recording.spec) == example.output);
    REQUIRE(recording.clip_count() == std::ssize(example.starts));
    std::vector<Batch> clips(4 * example.starts.size());
    with_threads(4,
                 [&] { parallel_for(std::ssize(clips), [&](Index i) { clips[i] = reader.read(recording, i / 4); }); });
    for (Index i = 0; i < std::ssize(clips); ++i) {
      if (i % 4 == 0) check_clip(example, recording, i / 4, clips[i]);
      CHECK(to_doubles(clips[i]) == to_doubles(clips[i - i % 4]));
    }
  }
  check_bad_files(Reader(make_node(type.name, "")));
  CHECK_CONTAINS(Reader(make_node(type.name, "pick = 1")).probe(space.write_scene("mono.wav", {})).error,
                 "cannot be picked");
  return int(source_cases.size());
}

}  // namespace sonoflow::testing
