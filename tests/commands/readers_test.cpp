// Stored arrays, overlapping and short clips, and samples that come from memory.
#include <sndfile.h>

#include <sonoflow/pipeline.hpp>
#include <sonoflow/random.hpp>

#include "engine/runtime/reader.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr const char* probe_graph = R"(
[nodes]
rows = { type = "read_npy" }
scaled = { type = "normalize", input = "rows" }
scores = { type = "dense", input = "scaled", units = "classes" }
loss = { type = "cross_entropy", input = "scores" }
probabilities = { type = "softmax", input = "scores" }
[train]
epochs = 40
learning_rate = 0.05
)";

constexpr const char* embedding_graph = R"(
[nodes]
audio = { type = "read_audio", clip = "file" }
stft = { type = "stft", input = "audio" }
mel = { type = "filterbank", input = "stft", bands = 12 }
decibels = { type = "decibels", input = "mel" }
frames = { type = "flatten", input = "decibels" }
embedding = { type = "mean_pool", input = "frames" }
)";

constexpr int float_wave = SF_FORMAT_WAV | SF_FORMAT_FLOAT;

std::string audio_graph(const std::string& settings) {
  return "[nodes]\naudio = { type = 'read_audio', " + settings + " }";
}

std::vector<float> ramp(Index count) {
  std::vector<float> samples(count);
  for (Index i = 0; i < count; ++i) samples[i] = float(i + 1) / 4096;
  return samples;
}

Index count_right(const std::string& table) {
  const std::vector<std::string> rows = lines_of(table);
  return std::ranges::count_if(rows, [](const std::string& row) {
    return std::ranges::any_of(synthetic::scene_names, [&](const std::string& name) {
      return row.find('/' + name + '/') != std::string::npos && row.find(',' + name + ',') != std::string::npos;
    });
  });
}

TEST_CASE("a probe learns from the arrays that run writes, with and without their clip axis") {
  const Workspace space;
  space.write("probe.toml", probe_graph);
  space.write("embed.toml", embedding_graph);
  synthetic::write_scenes(space / "sounds", 6, {8000, 1, 1}, 0);
  space.succeed("run embed.toml sounds -o whole --format npy");
  space.succeed("run embed.toml sounds -o halves --format npy --set audio.clip=0.5");
  CHECK_CONTAINS(space.succeed("check probe.toml").out, "assuming a file of [feature 64]");

  CHECK_CONTAINS(space.succeed("train probe.toml halves -o model --set rows.seconds=0.5").err,
                 "60 clips of [feature 12]");
  CHECK_CONTAINS(space.succeed("check model").out, "For one clip of [feature 12]");
  const std::string table = space.succeed("run model halves").out;
  CHECK_CONTAINS(table, "halves/rain/1.npy,0.500000,1.000000,");
  CHECK(count_right(table) >= 48);
  CHECK_CONTAINS(space.sonoflow("run model sounds").err, "found no .npy files");
  CHECK_CONTAINS(space.sonoflow("train probe.toml sounds -o other").err, "30 file(s) are not .npy");
  CHECK(count_right(space.succeed("run model whole").out) >= 24);
}

TEST_CASE("a probe is cross-validated and evaluated on a table of arrays, and refuses another width") {
  const Workspace space;
  space.write("probe.toml", probe_graph);
  std::string table = "file,label\n";
  for (int i = 0; i < 20; ++i) {
    std::vector<float> values(3);
    Random(i).fill(values.data(), 3, 0.1F);
    values[1] += float(i % 2);
    space.write(fmt::format("{}.npy", i), npy_file({.shape = "(3,)"}, values));
    table += fmt::format("{}.npy,{}\n", i, i % 2 == 0 ? "even" : "odd");
  }
  space.write("table.csv", table);
  CHECK_CONTAINS(space.succeed("crossval probe.toml table.csv -o folds").out, "100.0");
  space.succeed("train probe.toml table.csv -o model");
  CHECK_CONTAINS(space.succeed("evaluate model table.csv -o scores").out, "100.0");

  space.write("0.npy", npy_file({.shape = "(4,)"}, std::vector<float>(4, 1)));
  for (const char* command : {"run model 0.npy", "train probe.toml table.csv -o other"}) {
    const Outcome outcome = space.sonoflow(command);
    CHECK(outcome.code != 0);
    CHECK_CONTAINS(outcome.err, "0.npy");
    CHECK_CONTAINS(outcome.err, "has rows of [feature 4], but the reader needs [feature 3]");
  }
  CHECK_CONTAINS(space.sonoflow("run model - --pcm s16le:8000:1 <table.csv").err, "read_npy reads only files");
}

TEST_CASE("the recordings' table finds their arrays, and a run does not take its own arrays for inputs") {
  const Workspace space;
  space.write("probe.toml", probe_graph);
  for (const char* name : {"a", "b"})
    space.write(fmt::format("arrays/{}.npy", name), npy_file({.shape = "(2,)"}, std::vector<float>{1, float(*name)}));
  space.write("table.csv", "file,label\na.wav,owl\nb.flac,wren\n");
  space.succeed("train probe.toml table.csv --audio-folder arrays -o model");
  for (int time = 0; time < 2; ++time)
    CHECK_CONTAINS(space.succeed("run model arrays --tap scores -o arrays/out").err, "files: 2 done");
}

TEST_CASE("a hop makes clips overlap or leave gaps") {
  const Workspace space;
  const std::vector<float> samples = ramp(2600);
  synthetic::write_audio(space / "a.wav", samples, 1000, 1, float_wave);
  const std::map<std::string, std::vector<Index>> cases{
      {"0.5", {0, 500, 1000, 1500, 1600}}, {"0.8", {0, 800, 1600}}, {"1.4", {0, 1400}}, {"2", {0, 1600}}, {"9", {0}}};
  for (const auto& [hop, starts] : cases) {
    const Pipeline pipeline(space.write("graph.toml", audio_graph("clip = 1, hop = " + hop)));
    const std::vector<Output> clips = pipeline.run(space / "a.wav");
    REQUIRE(clips.size() == starts.size());
    for (std::size_t i = 0; i < clips.size(); ++i) {
      CHECK(clips[i].start == double(starts[i]) / 1000);
      CHECK(std::ranges::equal(clips[i].values, std::span(samples).subspan(starts[i], 1000)));
    }
  }
  CHECK_CONTAINS(space.sonoflow("run log-mel a.wav --set audio.hop=1").err, "hop needs clips of a fixed length");
}

TEST_CASE("training takes every clip that a hop gives") {
  const Workspace space;
  synthetic::write_scenes(space / "sounds", 2, {8000, 1, 2}, 0);
  const std::string settings = " --set train.epochs=1 --set audio.clip=1 --set audio.hop=0.5";
  CHECK_CONTAINS(space.succeed("train " STORED_FILES "/0.2.0/tiny.toml sounds -o model" + settings).err, "30 clips");
  CHECK(lines_of(space.succeed("run model sounds/rain/1.wav").out).size() == 4);

  space.write("events.csv", "file,start,end,label\nsounds/rain/1.wav,0,1,rain\nsounds/siren/1.wav,1,2,siren\n");
  CHECK_CONTAINS(space.succeed("train " STORED_FILES "/0.2.0/tiny.toml events.csv -o events" + settings).err,
                 "6 clips");
}

TEST_CASE("a short file or stretch is repeated, followed by zeros, or left short") {
  const Workspace space;
  synthetic::write_audio(space / "a.wav", {0.5, -0.5, 0.25, -0.25, 0.125, -0.125}, 100, 2, float_wave);
  struct FillCase {
    std::string fill;
    std::vector<float> file, stretch;
  };
  const std::vector<FillCase> cases{
      {"repeat",
       {0.5, 0.25, 0.125, 0.5, -0.5, -0.25, -0.125, -0.5},
       {0.25, 0.25, 0.25, 0.25, -0.25, -0.25, -0.25, -0.25}},
      {"zeros", {0.5, 0.25, 0.125, 0, -0.5, -0.25, -0.125, 0}, {0.25, 0, 0, 0, -0.25, 0, 0, 0}},
      {"none", {0.5, 0.25, 0.125, -0.5, -0.25, -0.125}, {0.25, -0.25}}};
  for (const FillCase& example : cases) {
    INFO(example.fill);
    const std::string graph = audio_graph("channels = 2, clip = 0.04, fill = '" + example.fill + "'");
    CHECK(Pipeline(space.write("graph.toml", graph)).run(space / "a.wav").at(0).values == example.file);
    const Reader reader(space.graph(graph).nodes[0]);
    Recording part = reader.probe(space / "a.wav");
    part.stretch = {0.01, 0.02};
    const Batch clip = reader.read(reader.replan(part), 0);
    CHECK(std::vector(clip.all().data, clip.all().data + clip.size()) == example.stretch);
  }
}

TEST_CASE("where short files stay short, long ones are still cut into clips") {
  const Workspace space;
  space.write("graph.toml", audio_graph("clip = 1, fill = 'none'"));
  space.write_scene("in/short.wav", {8000, 1, 0.5});
  space.write_scene("in/long.wav", {8000, 1, 2.5});
  space.succeed("run graph.toml in -o out --format npy");
  CHECK_CONTAINS(space.read("out/short.npy").substr(10), "(1, 4000, )");
  CHECK_CONTAINS(space.read("out/long.npy").substr(10), "(3, 8000, )");
}

TEST_CASE("samples in memory give the bits of a file of them, at any scale") {
  const Workspace space;
  const Pipeline pipeline(space.write("graph.toml", audio_graph("rate = 8000, clip = 1, hop = 0.7, pick = [0, 2]")));
  for (const float scale : {1.0F, 32768.0F}) {
    std::vector<float> samples = synthetic::make_scene(3, {22050, 3, 2.1}, 1);
    for (float& sample : samples) sample *= scale;
    synthetic::write_audio(space / "a.wav", samples, 22050, 3, float_wave);
    const std::vector<Output> from_file = pipeline.run(space / "a.wav");
    const std::vector<Output> from_memory = pipeline.run({samples, 22050, 3});
    CHECK(from_memory.size() == 3);
    CHECK(std::ranges::equal(from_memory, from_file, {}, &Output::values, &Output::values));
    CHECK(std::ranges::max(from_memory[0].values) < 1.5);
  }
}

TEST_CASE("live input of every type gives the values of a file of it, in overlapping clips") {
  const Workspace space;
  space.write("graph.toml", audio_graph("clip = 1, hop = 0.3"));
  const std::map<std::string, int> types{{"u8", SF_FORMAT_PCM_U8},
                                         {"s16le", SF_FORMAT_PCM_16},
                                         {"s24le", SF_FORMAT_PCM_24},
                                         {"s32le", SF_FORMAT_PCM_32},
                                         {"f32le", SF_FORMAT_FLOAT}};
  std::vector<float> noise(2 * 850);
  Random(1).fill(noise.data(), std::ssize(noise), 0.2F);
  for (const auto& [type, encoding] : types) {
    INFO(type);
    synthetic::write_audio(space / "abc", noise, 200, 2, SF_FORMAT_WAV | encoding);
    std::string expected = space.succeed("run graph.toml abc").out;
    for (std::size_t at = 0; (at = expected.find("abc")) != std::string::npos;) expected.replace(at, 3, "./-");
    CHECK(lines_of(expected).size() == 851);
    CHECK(bool(space.succeed("run graph.toml - --pcm " + type + ":200:2 <abc").out == expected));
  }
}

}  // namespace
}  // namespace sonoflow::testing
