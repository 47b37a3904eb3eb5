// Named outputs, and several writers in one pass.
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr const char* two_writers = R"([nodes]
audio = { type = "read_audio" }
coarse = { type = "stft", input = "audio", hop = 0.07, window = 0.1 }
bands = { type = "filterbank", input = "coarse", bands = 2 }
fine = { type = "stft", input = "audio", hop = 0.003 }
levels = { type = "write_csv", input = "bands" }
spectra = { type = "write_npy", input = "fine" }
)";

void write_inputs(const Workspace& space) {
  space.write("graph.toml", two_writers);
  for (const int i : {0, 1, 2}) space.write_scene(fmt::format("in/{}.wav", i), {8000, 1, 0.5 + i}, i);
}

TEST_CASE("several writers give in one pass what each gives alone, also of a file that passes in blocks") {
  const Workspace space;
  write_inputs(space);
  space.write_scene("in/long.wav", {8000, 1, 100.01});
  CHECK_CONTAINS(space.succeed("run graph.toml in -o both --threads 4").err, "4 done, 0 failed");
  space.succeed("run graph.toml in --tap levels -o alone/levels.csv --threads 1");
  space.succeed("run graph.toml in --tap spectra -o alone/spectra --threads 1");
  CHECK(space.tree("both").size() == 7);
  CHECK(bool(space.tree("both") == space.tree("alone")));
  CHECK_CONTAINS(space.succeed("run graph.toml in/0.wav --estimate").out, "1 files, of which 0 failed");
}

TEST_CASE("each output resumes on its own, and is guarded") {
  const Workspace space;
  write_inputs(space);
  space.succeed("run graph.toml in -o out");
  const auto complete = space.tree("out");

  fs::remove(space / "out/spectra/1.npy");
  CHECK_CONTAINS(space.succeed("run graph.toml in -o out").err, "0.000417 hours");  // that file alone
  CHECK(bool(space.tree("out") == complete));

  fs::remove_all(space / "out/spectra");
  space.write("out/levels.csv", "corrected");
  const Outcome refused = space.sonoflow("run graph.toml in -o out");
  CHECK(refused.code == 2);
  CHECK_CONTAINS(refused.err, "out/levels.csv");
  CHECK((space.read("out/levels.csv") == "corrected" && !fs::exists(space / "out/spectra/0.npy")));
  space.succeed("run graph.toml in -o out --overwrite");
  CHECK(bool(space.tree("out") == complete));
}

TEST_CASE("a node's failure reaches only the outputs that depend on it") {
  const Workspace space;
  write_inputs(space);
  synthetic::write_audio(space / "in/silent.wav", std::vector<float>(800), 8000, 1);
  const Outcome outcome = space.sonoflow(
      "run graph.toml in -o out --set \"checked={type='test_fail_on_silence', input='audio'}\" "
      "--set fine.input=checked" +
      with_test_nodes());
  CHECK(outcome.code == 3);
  CHECK_CONTAINS(space.read("out/spectra/sonoflow-failures.csv"), "in/silent.wav,failed");
  CHECK_CONTAINS(space.read("out/levels.csv"), "in/silent.wav,");
  CHECK(!fs::exists(space / "out/levels.csv.failures.csv"));
}

TEST_CASE("shards of several outputs merge one output at a time") {
  const Workspace space;
  write_inputs(space);
  space.succeed("run graph.toml in -o whole");
  for (const int shard : {0, 1}) space.succeed(fmt::format("run graph.toml in --shard {0}/2 -o part{0}", shard));
  CHECK_CONTAINS(space.sonoflow("merge part0 part1 -o merged").err, "merge each on its own");
  space.succeed("merge part*/levels.csv -o merged/levels.csv");
  space.succeed("merge part*/spectra -o merged/spectra");
  CHECK(bool(space.tree("merged") == space.tree("whole")));
}

TEST_CASE("what cannot take several outputs says so") {
  const Workspace space;
  write_inputs(space);
  space.write("named.toml", "include = 'graph.toml'\noutputs.fine = 'coarse'");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"run graph.toml in", "-o must name a folder for the outputs levels, spectra"},
           {"run graph.toml in -o in/0.wav", "-o must name a folder"},
           {"run graph.toml - --pcm s16le:8000:1", "takes one output"},
           {"slurm run graph.toml in -o out --print", "submit a job for each"},
           {"run graph.toml in -o out --tap fine --tap fine", "names fine twice"},
           {"run graph.toml in -o out --tap spectra --set levels.per_file=true", "--tap leaves that writer out"},
           {"run named.toml in -o out", "the output fine has the name of another node"}}) {
    INFO(arguments);
    const Outcome outcome = space.sonoflow(arguments);
    CHECK(outcome.code == 2);
    CHECK_CONTAINS(outcome.err, cause);
  }
}

TEST_CASE("a model keeps its graph's named outputs, and does not run what only feeds a loss") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.2}, 1);
  space.write("graph.toml", R"(train.epochs = 1
outputs = { scores = "decision", embedding = "pooled" }
[nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio" }
mel = { type = "filterbank", input = "stft", bands = 4 }
flat = { type = "flatten", input = "mel" }
pooled = { type = "mean_pool", input = "flat" }
logits = { type = "dense", input = "pooled", units = "classes" }
decision = { type = "softmax", input = "logits" }
loss = { type = "cross_entropy", input = "logits" }
side_head = { type = "dense", input = "pooled", units = "classes" }
side_loss = { type = "cross_entropy", input = "side_head" }
)");
  space.succeed("train graph.toml data -o model");
  const std::string profile = space.succeed("run model data -o scores.csv --profile").err;
  CHECK_CONTAINS(profile, "logits");
  CHECK((profile.find("side_") == std::string::npos && profile.find("loss") == std::string::npos));

  space.succeed("run model data --tap pooled -o pooled");
  space.succeed("run model data --tap scores --tap embedding -o out");
  CHECK(space.read("out/scores.csv") == space.read("scores.csv"));
  CHECK(bool(space.tree("out/embedding") == space.tree("pooled")));

  space.write("plain.toml", "include = 'log-mel'\noutputs = { power = 'mel', level = 'decibels' }");
  space.succeed("run plain.toml data/rain -o plain");
  CHECK(space.read("plain/power/1.npy").size() == space.read("plain/level/1.npy").size());
}

}  // namespace
}  // namespace sonoflow::testing
