// Audio is analysed whole and at its true times, however it was written, joined or damaged.
#include <cstring>
#include <numbers>
#include <random>

#include "engine/runtime/reader.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/process.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

using Samples = std::vector<float>;

/// Gives what it writes to standard output. A word that starts with @ is a file of the workspace.
std::string ffmpeg(const Workspace& space, const std::string& arguments) {
  std::vector<std::string> words{FFMPEG, "-v", "quiet", "-y"};
  for (const std::string& word : words_of(arguments.c_str()))
    words.push_back(word[0] == '@' ? space / word.substr(1) : word);
  Process process(words);
  const std::string output = process.output().read_rest(std::size_t{1} << 28U);
  REQUIRE_MESSAGE(process.succeeded(), arguments);
  return output;
}

Samples decoded_by_ffmpeg(const Workspace& space, const std::string& name) {
  const std::string bytes = ffmpeg(space, "-i @" + name + " -f f32le -");
  Samples samples(bytes.size() / sizeof(float));
  std::memcpy(samples.data(), bytes.data(), bytes.size());
  return samples;
}

/// Quiet noise, and a loud tone during one second.
Samples beep_at(double start, double seconds, Index rate) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same noise in every run
  std::uniform_real_distribution<float> noise(-0.02F, 0.02F);
  Samples samples(std::llround(seconds * double(rate)));
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const double time = double(i) / double(rate);
    const bool beeps = time >= start && time < start + 1;
    samples[i] = noise(random) + (beeps ? float(0.7 * std::sin(2 * std::numbers::pi * 1000 * time)) : 0);
  }
  return samples;
}

void write_beep(const Workspace& space, const std::string& name, double start, double seconds, Index rate) {
  synthetic::write_audio(space / name, beep_at(start, seconds, rate), rate, 1);
}

std::string little_endian(Index value, std::size_t bytes) { return std::string(bytes_of(&value).substr(0, bytes)); }

/// Mono, 8 kHz.
std::string wave(std::string_view data, Index stated_bytes, Index tag = 1, Index bits = 16) {
  return "RIFF" + little_endian(stated_bytes + 36, 4) + "WAVEfmt " + little_endian(16, 4) + little_endian(tag, 2) +
         little_endian(1, 2) + little_endian(8000, 4) + little_endian(1000 * bits, 4) + little_endian(bits / 8, 2) +
         little_endian(bits, 2) + "data" + little_endian(stated_bytes, 4) + std::string(data);
}

Reader reader_with(const Workspace& space, const std::string& settings = "") {
  return Reader(space.graph("[nodes.audio]\ntype = 'read_audio'\n" + settings).nodes[0]);
}

Samples samples_of(const Batch& batch) { return {batch.all().data, batch.all().data + batch.size()}; }

struct Heard {
  Heard(const Workspace& space, const std::string& name) {
    INFO(name);
    const Reader reader = reader_with(space);
    const Recording recording = reader.probe(space / name);
    REQUIRE(recording.error == "");
    rate = recording.media.rate;
    samples = samples_of(reader.read(recording, 0));
    remarks = recording.remarks;
  }

  double seconds() const { return double(samples.size()) / double(rate); }
  /// Of the first beep from `after` on.
  double beep_time(double after = 0) const {
    const auto loud = std::find_if(samples.begin() + std::llround(after * double(rate)), samples.end(),
                                   [](float value) { return value > 0.4F; });
    return double(loud - samples.begin()) / double(rate);
  }
  std::string said() const { return fmt::format("{}", fmt::join(remarks, "\n")); }

  Index rate = 0;
  Samples samples;
  std::vector<std::string> remarks;
};

double largest_difference(const Samples& ours, const Samples& theirs) {
  REQUIRE(ours.size() == theirs.size());
  double largest = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) largest = std::max<double>(largest, std::abs(ours[i] - theirs[i]));
  return largest;
}

void zero_bytes(const Workspace& space, const std::string& name, double place, std::size_t count) {
  std::string bytes = space.read(name);
  bytes.replace(static_cast<std::size_t>(place * double(bytes.size())), count, count, '\0');
  space.write(name, bytes);
}

}  // namespace

TEST_CASE("a file or a pipe's output gives the samples that ffmpeg decodes, whatever its name") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 2.5, 48000);
  for (const std::string coding : {"-f wav -c:a pcm_u8",
                                   "-f wav -c:a pcm_f64le",
                                   "-f wav -c:a pcm_alaw",
                                   "-f wav -c:a pcm_mulaw",
                                   "-f wav -c:a adpcm_ms",
                                   "-f wav -rf64 always",
                                   "-f w64",
                                   "-f aiff -c:a pcm_s24be",
                                   "-f au",
                                   "-f caf",
                                   "-f flac",
                                   "-f mp3 -q:a 2",
                                   "-f ogg -c:a libvorbis",
                                   "-f ogg -c:a flac",
                                   "-f opus",
                                   "-f adts",
                                   "-f webm",
                                   "-f mp4 -movflags frag_keyframe",
                                   "-f asf",
                                   "-f avi -c:a mp2",
                                   "-f mpegts",
                                   "-f ac3",
                                   "-f wv"}) {
    ffmpeg(space, "-i @beep.wav " + coding + " @file");
    space.write("pipe", ffmpeg(space, "-i @beep.wav " + coding + " -"));
    for (const std::string execution : {"file", "pipe"}) {
      INFO(coding, " to a ", execution);
      const std::string name = "-" + execution + ":%d\xe9.mp3";
      space.write(name, space.read(execution));
      const Heard heard(space, name);
      CHECK(heard.said() == "");
      // ffmpeg cannot read these back when it has written them to a pipe.
      const bool only_from_file = coding.ends_with("always") || coding == "-f w64" || coding.starts_with("-f aiff");
      CHECK(largest_difference(heard.samples, decoded_by_ffmpeg(space, only_from_file ? "file" : execution)) < 1e-3);
    }
  }
}

TEST_CASE("a WAV file is read to its last sample and no further, whatever size its header states") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 3, 8000);
  const Samples expected = Heard(space, "beep.wav").samples;
  const std::string data = space.read("beep.wav").substr(44);
  const std::string chunks =
      "LIST" + little_endian(4, 4) + "INFO" + "guan" + little_endian(600, 4) + std::string(600, 'g');
  for (const Index stated : {Index{48000}, Index{16000}, Index{0}, Index{0x7ffff000}, Index{0xffffffff}}) {
    for (const std::string& tail : {std::string(), chunks, "TAG" + std::string(125, 't')}) {
      INFO(stated, " bytes, then ", tail.substr(0, 4));
      space.write("a.wav", wave(data, stated) + tail);
      const Heard heard(space, "a.wav");
      CHECK(bool(heard.samples == expected));
      CHECK(heard.said() == (stated == 16000 ? "holds more audio than its header says; all of it is used" : ""));
    }
  }
  space.write("cut.wav", wave(data, 64000));
  CHECK(Heard(space, "cut.wav").said().starts_with("from 3.000000 to 4.000000 s: is cut off"));

  const Index wrap = Index{1} << 32;
  fs::resize_file(space.write("wrapped.wav", wave(data, 48000)), 44 + 48000 + wrap);  // it takes no room on disk
  const Recording wrapped = reader_with(space).probe(space / "wrapped.wav");
  CHECK(wrapped.media.length == (48000 + wrap) / 2);
  CHECK(wrapped.remarks.empty());
}

TEST_CASE("a stale length in another format loses nothing") {
  const Workspace space;
  write_beep(space, "short.wav", 0, 1, 8000);
  write_beep(space, "long.wav", 4, 6, 8000);
  for (const auto& [coding, header_bytes] : std::map<std::string, std::size_t>{
           {"-f aiff", 54}, {"-f au", 24}, {"-f flac", 42}, {"-f wav -c:a adpcm_ima_wav", 94}}) {
    INFO(coding);
    ffmpeg(space, "-i @short.wav " + coding + " @short");
    ffmpeg(space, "-i @long.wav " + coding + " @long");
    space.write("stale", space.read("short").substr(0, header_bytes) + space.read("long").substr(header_bytes));
    CHECK(bool(Heard(space, "stale").samples == Heard(space, "long").samples));
  }
}

TEST_CASE("samples that are said to start past the end of the file are refused") {
  const Workspace space;
  write_beep(space, "beep.wav", 0, 1, 8000);
  ffmpeg(space, "-i @beep.wav @a.aiff");
  std::string bytes = space.read("a.aiff");
  bytes.replace(bytes.find("SSND") + 8, 4, "\x01\x01\x01\x01");  // their offset in the chunk
  CHECK_CONTAINS(reader_with(space).probe(space.write("a.aiff", bytes)).error, "before any sample");
}

TEST_CASE("joined files are read whole, at their true times, though the rate and channels change") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 3, 48000);
  for (const std::string extension : {"mp3", "ogg", "opus", "flac", "wav", "aiff", "aac", "m4a"}) {
    ffmpeg(space, "-i @beep.wav -ar 24000 @a." + extension);
    ffmpeg(space, "-i @beep.wav -ac 2 @b." + extension);
    for (const std::string second : {"a.", "b."}) {
      INFO("a.", extension, " and ", second, extension);
      space.write("joined", space.read("a." + extension) + space.read(second + extension));
      const Heard heard(space, "joined");
      const double padding = extension == "mp3" || extension == "aac" || extension == "m4a" ? 0.2 : 0.002;
      CHECK(std::abs(heard.seconds() - 6) < padding);
      CHECK(std::abs(heard.beep_time() - 1) < padding);
      CHECK(std::abs(heard.beep_time(3) - 4) < padding);
      CHECK(heard.said() == "");
    }
  }
}

TEST_CASE("what follows the end of a container is read, whatever its format, or is told") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 3, 16000);
  for (const std::string extension : {"wma", "flac", "mp3", "ogg", "m4a", "wav", "caf"})
    ffmpeg(space, "-i @beep.wav @a." + extension);
  space.write("a.bare", ffmpeg(space, "-i @beep.wav -id3v2_version 0 -f mp3 -"));
  for (const std::string pair :
       {"wma wma", "flac mp3", "flac bare", "wma bare", "ogg mp3", "m4a flac", "wav ogg", "caf mp3"}) {
    INFO(pair);
    const std::vector<std::string> parts = words_of(pair.c_str());
    space.write("joined", space.read("a." + parts[0]) + space.read("a." + parts[1]));
    const Heard heard(space, "joined");
    CHECK(heard.seconds() ==
          doctest::Approx(Heard(space, "a." + parts[0]).seconds() + Heard(space, "a." + parts[1]).seconds()));
    CHECK(std::abs(heard.beep_time(3) - 4) < 0.2);
    CHECK(heard.said() == "");
  }
  for (const std::string name : {"a.flac", "a.wma", "a.ogg"}) {
    space.write("more", space.read(name) + std::string(5000, '\1'));
    CHECK_CONTAINS(Heard(space, "more").said(), "5000 bytes are left out");
    space.write("tagged", space.read(name) + "TAG" + std::string(125, ' '));
    CHECK(Heard(space, "tagged").said() == "");
  }
  for (const std::size_t size : {50000, 50001}) {
    space.write("cut", space.read("a.caf").substr(0, size));
    CHECK_CONTAINS(Heard(space, "cut").said(), "is cut off");
  }
}

TEST_CASE("after damage, later audio keeps its time, and the missing stretch is told") {
  const Workspace space;
  write_beep(space, "beep.wav", 9, 12, 48000);
  for (const std::string name : {"a.wma", "a.m4a", "a.opus", "a.ogg", "a.flac", "a.ts", "a.mp3"}) {
    INFO(name);
    ffmpeg(space, "-i @beep.wav @" + name);
    const Heard whole(space, name);
    zero_bytes(space, name, 0.3, 8192);
    const Heard damaged(space, name);
    CHECK(std::abs(damaged.beep_time(7) - whole.beep_time()) < 0.025);
    CHECK(std::abs(damaged.seconds() - whole.seconds()) < 0.025);
    CHECK_CONTAINS(damaged.said(), " s: is damaged or missing");
    const double start = std::stod(damaged.said().substr(std::strlen("from ")));
    CHECK((start > 2 && start < 4));
  }
  for (const std::string name : {"mp3", "adts"}) {  // written to a pipe, they tell neither times nor a length
    space.write(name, ffmpeg(space, "-i @beep.wav -f " + name + " -"));
    zero_bytes(space, name, 0.3, 8192);
    CHECK_CONTAINS(Heard(space, name).said(), "later times may be early");
  }
}

TEST_CASE("damage inside one FLAC frame costs that frame alone") {
  const Workspace space;
  write_beep(space, "beep.wav", 3, 4, 48000);
  ffmpeg(space, "-i @beep.wav -frame_size 4800 @a.flac");
  zero_bytes(space, "a.flac", 0.3, 16);
  const Samples whole = Heard(space, "beep.wav").samples, damaged = Heard(space, "a.flac").samples;
  REQUIRE(damaged.size() == whole.size());
  Index wrong = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) wrong += damaged[i] != whole[i] ? 1 : 0;
  CHECK((wrong > 4700 && wrong <= 4800));
  CHECK_CONTAINS(space.succeed("run log-mel a.flac -o a.npy").err, "00000 s: is damaged or missing");
}

TEST_CASE("remarks about damage are few, and an absurd gap is not filled") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 30, 8000);
  ffmpeg(space, "-i @beep.wav @a.m4a");
  for (int i = 1; i < 40; ++i) zero_bytes(space, "a.m4a", i / 45.0, 700);
  const Heard riddled(space, "a.m4a");
  CHECK(riddled.remarks.size() == 20);
  CHECK_CONTAINS(riddled.remarks.back(), "more places");

  ffmpeg(space, "-i @beep.wav -af asetpts=PTS+gte(T\\,10)*90000/TB -c:a flac @jump.mka");
  const Heard jump(space, "jump.mka");
  CHECK(jump.seconds() == 30);
  CHECK_CONTAINS(jump.said(), "later times may be early");
}

TEST_CASE("clips of a compressed file have the same bits in any order and on any threads") {
  const Workspace space;
  write_beep(space, "beep.wav", 50, 130, 8000);
  const Reader reader = reader_with(space, "clip = 2");
  for (const std::string coding : {"-f mp3", "-f ogg -c:a libvorbis", "-f mp4 -aac_coder fast", "-f matroska -c:a flac",
                                   "-f wav -c:a adpcm_yamaha"}) {
    INFO(coding);
    ffmpeg(space, "-i @beep.wav " + coding + " @in-order");
    const Samples whole = Heard(space, "in-order").samples;
    if (!coding.starts_with("-f mp4")) CHECK(largest_difference(whole, decoded_by_ffmpeg(space, "in-order")) < 1e-6);
    const Recording copy = reader.probe(space.write("shuffled", space.read("in-order")));
    std::vector<Index> order(copy.clip_count());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(order.size()));
    std::atomic<Index> wrong = 0;
    with_threads(3, [&] {
      parallel_for(std::ssize(order), [&](Index i) {
        const Samples clip = samples_of(reader.read(copy, order[i]));
        if (!std::equal(clip.begin(), clip.end(), whole.begin() + copy.clip_start(order[i]))) ++wrong;
      });
    });
    CHECK(wrong == 0);
  }
}

TEST_CASE("floats on the scale of integers give what ordinary floats give") {
  const Workspace space;
  Samples samples = beep_at(2, 4, 8000);
  std::fill_n(samples.begin(), 8000, 0.0F);
  const auto heard_at = [&](float scale) {
    Samples scaled = samples;
    for (float& value : scaled) value *= scale;
    const std::string name = fmt::format("{}.wav", scale);
    space.write(name, wave(bytes_of(scaled.data(), scaled.size()), 4 * std::ssize(scaled), 3, 32));
    return Heard(space, name);
  };
  for (const int bits : {16, 24, 32}) {
    const Heard heard = heard_at(std::ldexp(1.0F, bits - 1));
    CHECK(bool(heard.samples == samples));
    CHECK_CONTAINS(heard.said(), fmt::format("scale of {}-bit integers", bits));
  }
  const Heard hot = heard_at(8);
  CHECK(std::ranges::max(hot.samples) == 8 * std::ranges::max(samples));
  CHECK(hot.said() == "");
}

TEST_CASE("a video's sound is audio; text, images and playlists are not, and no decoder prints") {
  const Workspace space;
  write_beep(space, "beep.wav", 0, 2, 22050);
  space.write("in/notes", std::string("\xff\xfeS\0i\0t\0e\0\n\0", 12));
  space.write("in/list", "ffconcat version 1.0\nfile video\n");
  ffmpeg(space, "-f lavfi -i color=s=16x16:d=2 -i @beep.wav -c:v mpeg4 -f mp4 @in/video");
  ffmpeg(space, "-f lavfi -i color=s=16x16:d=2 -c:v mpeg4 -f mp4 @in/silent");
  ffmpeg(space, "-f lavfi -i color=s=16x16 -frames:v 1 @in/photo.png");
  ffmpeg(space, "-i @beep.wav -b:a 32k -write_xing 0 @in/a.mp3");
  CHECK(space.succeed("run log-mel in -o out --quiet").err == "");
  CHECK((fs::exists(space / "out/video.npy") && fs::exists(space / "out/a.npy")));
  const Reader reader = reader_with(space);
  CHECK(reader.probe(space / "in/list").error == "cannot be read as audio: it holds text");
  CHECK(reader.probe(space / "in/silent").error == "holds no audio: it has no sound track");
  space.write("list.m4a", std::string("ffconcat version 1.0\nfile beep.wav\n#\0", 37));
  CHECK(reader.probe(space / "list.m4a").error == "cannot be read as audio: it is a playlist");
}

TEST_CASE("FFmpeg's libraries are loaded only for a file that needs them") {
  Workspace space;
  write_beep(space, "in/a.wav", 0, 1, 8000);
  ffmpeg(space, "-i @in/a.wav @in/b.flac");
  space.write("in/notes.txt", "Light rain.\n");
  space.variables = "LD_DEBUG=files";
  CHECK(space.succeed("run log-mel in -o out").err.find("libavformat") == std::string::npos);
  ffmpeg(space, "-i @in/a.wav @in/c.mp3");
  CHECK(space.succeed("run log-mel in -o out").err.find("libavformat") != std::string::npos);
}

TEST_CASE("live input may be WAV that agrees with --pcm, and no other container") {
  const Workspace space;
  write_beep(space, "beep.wav", 1, 2, 8000);
  const std::string command = "run log-mel - --set audio.clip=1 --set mel.bands=2 --format csv --pcm ";
  space.write("raw", ffmpeg(space, "-i @beep.wav -f s24le -"));
  space.write("piped", ffmpeg(space, "-i @beep.wav -c:a pcm_s24le -f wav -"));
  space.write("tagged", wave(space.read("raw"), 48000, 1, 24) + "LIST" + little_endian(4, 4) + "INFO");
  space.write("stale", wave(space.read("raw"), 300, 1, 24));
  const std::string expected = space.succeed(command + "s24le:8000:1 <raw").out;
  for (const std::string name : {"piped", "tagged", "stale"})
    CHECK(bool(space.succeed(command + "s24le:8000:1 <" + name).out == expected));
  CHECK_CONTAINS(space.sonoflow(command + "s16le:8000:1 <piped").err, "says s24le:8000:1, but --pcm is s16le:8000:1");
  ffmpeg(space, "-i @beep.wav @a.flac");
  CHECK_CONTAINS(space.sonoflow(command + "s16le:8000:1 <a.flac").err, "holds FLAC");
}

}  // namespace sonoflow::testing
