// Dropping clips, and writing audio.
#include <cmath>
#include <sonoflow/pipeline.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index rate = 8000;
constexpr const char* gated = R"([nodes]
audio = { type = "read_audio", clip = 1 }
loud = { type = "gate", input = "audio" }
smooth = { type = "biquad", input = "loud", lowpass = 10 }
level = { type = "level", input = "smooth" }
ungated = { type = "level", input = "audio" }
kept = { type = "write_csv", input = "level" }
array = { type = "write_npy", input = "level" }
all = { type = "write_csv", input = "ungated" }
)";

/// A second for each of the values.
void write_steps(const Workspace& space, const std::string& name, const std::vector<float>& steps) {
  std::vector<float> samples;
  for (const float step : steps) samples.insert(samples.end(), rate, step);
  synthetic::write_audio(space / name, samples, rate, 1);
}

void write_gated_inputs(const Workspace& space) {
  space.write("graph.toml", gated);
  write_steps(space, "in/a.wav", {0, 0, 0});
  write_steps(space, "in/b.wav", {0, 0.5, 0, 0.5, 0.5, 0});
}

std::vector<float> samples_of(const Workspace& space, const std::string& file) {
  space.write("read.toml",
              "[nodes]\naudio = { type = 'read_audio', channels = 'keep' }\n"
              "same = { type = 'identity', input = 'audio' }");
  CHECK(space.succeed("run read.toml " + file + " -o read.npy --overwrite").err.find("warning") == std::string::npos);
  return values_of_npy(space.read("read.npy"));
}

TEST_CASE("a gate drops clips from the outputs after it, and state starts again") {
  const Workspace space;
  write_gated_inputs(space);
  const std::string summary = space.succeed("run graph.toml in -o out").err;
  CHECK_CONTAINS(summary, "2 done, 0 failed");
  CHECK_CONTAINS(summary, "clips dropped by a gate: 6");
  CHECK(lines_of(space.read("out/all.csv")).size() == 1 + 9);
  const auto rows = lines_of(space.read("out/kept.csv"));
  REQUIRE(rows.size() == 1 + 3);
  CHECK(rows[0] == "file,start,end,rms_db");
  CHECK(rows[2].starts_with("in/b.wav,3.000000,4.000000,"));

  const std::vector<float> levels = values_of_npy(space.read("out/array/b.npy"));
  REQUIRE(levels.size() == 6);
  for (const int clip : {0, 2, 5}) CHECK(std::isnan(levels[clip]));
  CHECK(levels[3] == levels[1]);
  CHECK(levels[4] == doctest::Approx(20 * std::log10(0.5)));
  CHECK(levels[3] < levels[4] - 0.05);  // the filter is still rising
  CHECK(values_of_npy(space.read("out/array/a.npy")).size() == 3);

  space.succeed("run graph.toml in --tap smooth --format png -o pictures");
  CHECK(lines_of(space.succeed("run graph.toml in/a.wav --tap level --format jsonl --per-file").out).empty());
}

TEST_CASE("gated runs resume, merge from shards and run live") {
  const Workspace space;
  write_gated_inputs(space);
  const std::string run = "run graph.toml --tap kept ";
  space.succeed(run + "in -o whole.csv");
  const std::string table = space.read("whole.csv");
  CHECK_CONTAINS(space.succeed(run + "in -o whole.csv").err, "2 of 2 files are already done");
  CHECK(space.read("whole.csv") == table);

  space.succeed(run + "in -o 0.csv --shard 0/2");
  space.succeed(run + "in -o 1.csv --shard 1/2");
  space.succeed("merge 0.csv 1.csv -o merged.csv");
  CHECK(space.read("merged.csv") == table);

  const std::string wave = space.read("in/b.wav");
  space.write("b.raw", wave.substr(wave.find("data") + 8));
  const auto live = lines_of(space.succeed(run + "- --pcm s16le:8000:1 < b.raw").out), stored = lines_of(table);
  REQUIRE(live.size() == stored.size());
  for (std::size_t i = 0; i < live.size(); ++i)
    CHECK(live[i].substr(live[i].find(',')) == stored[i].substr(stored[i].find(',')));
}

TEST_CASE("a gate judges a whole file as one clip, or a clip by its second input") {
  const Workspace space;
  write_gated_inputs(space);
  std::vector<float> mostly_silent(400);
  mostly_silent.back() = 0.5;
  write_steps(space, "long.wav", mostly_silent);
  const std::string whole = "run graph.toml --set audio.clip=file --tap smooth ";
  space.succeed(whole + "long.wav -o long.npy");
  CHECK(values_of_npy(space.read("long.npy")).front() == 0);
  space.succeed(whole + "in/a.wav -o a.npy");
  const std::vector<float> dropped = values_of_npy(space.read("a.npy"));
  REQUIRE(dropped.size() == 3 * rate);
  CHECK(std::isnan(dropped.back()));

  const std::string judged = R"(run graph.toml in --tap kept --set 'loud.input=["audio","ungated"]' )";
  CHECK(lines_of(space.succeed(judged + "--set loud.threshold=-7").out).size() == 1 + 3);
  CHECK(lines_of(space.succeed(judged + "--set loud.threshold=-5").out).size() == 1);
}

TEST_CASE("a model with a gate learns from every clip, and its events do not bridge a dropped one") {
  const Workspace space;
  space.write("graph.toml", R"([nodes]
audio = { type = "read_audio", clip = 1 }
loud = { type = "gate", input = "audio" }
level = { type = "level", input = "loud", scale = "linear" }
scores = { type = "dense", input = "level", units = "classes" }
decision = { type = "softmax", input = "scores" }
loss = { type = "cross_entropy", input = "scores" }
)");
  write_steps(space, "data/hum/1.wav", {0.5, 0.25});
  write_steps(space, "data/silence/1.wav", {0, 0});
  CHECK_CONTAINS(space.succeed("train graph.toml data -o model --set train.epochs=1").err, "drops clips only in `run`");
  const std::string warnings = space.succeed("evaluate model data -o report").err;
  CHECK_CONTAINS(warnings, "drops clips only in `run`");
  CHECK(warnings.find("no label") == std::string::npos);
  write_steps(space, "a.wav", {0.5, 0.5, 0, 0.5});
  const auto events = lines_of(space.succeed("run model a.wav --merge").out);
  REQUIRE(events.size() == 1 + 2);
  CHECK(events[1].starts_with("a.wav,0.000000,2.000000,"));
  CHECK(events[2].starts_with("a.wav,3.000000,4.000000,"));
  CHECK(lines_of(space.succeed("run model a.wav data/silence --per-file").out).size() == 1 + 1);

  const Pipeline pipeline(space / "model");
  CHECK(pipeline.run(space / "a.wav").size() == 3);
  CHECK(pipeline.classify({std::vector<float>(rate), rate}).label.empty());
}

TEST_CASE("write_wav gives back the samples in each encoding, however the file is cut") {
  const Workspace space;
  space.write("graph.toml",
              "[nodes]\naudio = { type = 'read_audio', channels = 'keep' }\n"
              "same = { type = 'identity', input = 'audio' }\nout = { type = 'write_wav', input = 'same' }");
  const auto check_copy = [&](const std::string& file, const std::string& options) {
    INFO(file, options);
    space.succeed(fmt::format("run graph.toml {} -o copy.wav --overwrite {}", file, options));
    CHECK(bool(samples_of(space, "copy.wav") == samples_of(space, file)));
  };
  space.write_scene("three.wav", {rate, 3, 0.500125});
  for (const std::string encoding : {"float", "pcm16", "pcm24"})
    check_copy("three.wav", "--set out.encoding=" + encoding);
  check_copy("three.wav", "--set audio.clip=0.2 --set audio.hop=0.07");
  check_copy("three.wav", "--set audio.clip=2");
  space.write_scene("long.wav", {rate, 2, 200});
  check_copy("long.wav", "");
}

TEST_CASE("write_wav keeps times, tells of clipping, and leaves its input alone") {
  const Workspace space;
  write_gated_inputs(space);
  space.succeed("run graph.toml in --tap loud --format wav -o out");
  for (const std::string name : {"a.wav", "b.wav"})
    CHECK(bool(samples_of(space, "out/" + name) == samples_of(space, "in/" + name)));

  space.succeed("run graph.toml in/a.wav --tap loud --set audio.clip=file -o whole.wav");
  CHECK(bool(samples_of(space, "whole.wav") == samples_of(space, "in/a.wav")));

  const auto inputs = space.tree("in");
  space.sonoflow("run graph.toml in --tap smooth --format wav -o in --overwrite");
  CHECK(space.sonoflow("run graph.toml in/b.wav --tap smooth -o in/b.wav --overwrite").code != 0);
  for (const auto& [name, bytes] : inputs) CHECK(bool(space.read("in/" + name) == bytes));
  CHECK_CONTAINS(space.sonoflow("run graph.toml in --tap level --format wav -o levels").err, "but got [feature 1]");

  space.write("louder.toml", R"([nodes]
audio = { type = "read_audio" }
louder = { type = "biquad", input = "audio", sections = "3 0 0 1 0 0" }
out = { type = "write_wav", input = "louder", encoding = "pcm16" }
)");
  CHECK_CONTAINS(space.succeed("run louder.toml in -o clipped").err, "24000 sample(s) beyond full scale");
  CHECK_CONTAINS(space.read("clipped/sonoflow-failures.csv"), "in/b.wav,warning");
  CHECK(samples_of(space, "clipped/b.wav")[rate] == 32767.0F / 32768);
}

}  // namespace
}  // namespace sonoflow::testing
