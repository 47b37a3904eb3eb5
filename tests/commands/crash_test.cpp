// A plugin that ends the process.
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr int ended_by_signal = -1;

/// The node crashes on in/b.wav.
void write_inputs(const Workspace& space) {
  space.write("graph.toml", R"([nodes]
audio = { type = "read_audio", clip = 0.01 }
risky = { type = "test_crash", input = "audio" }
stft = { type = "stft", input = "risky" }
)");
  for (const auto& [name, level] : {std::pair{"a", 0.25F}, {"b", 0.75F}, {"c", 0.5F}})
    synthetic::write_audio(space / fmt::format("in/{}.wav", name), std::vector(160, level), 8000, 1, 0x10006);
  fs::copy_file(test_plugin(TEST_NODES), space / "mine.so");
}

TEST_CASE("a crash names its node and file, and the same command then lists that file as failed and goes on") {
  const Workspace space;
  write_inputs(space);
  for (const auto& [how, name] : std::vector<std::pair<std::string, std::string>>{{"segv", "segmentation fault"},
                                                                                  {"bus", "bus error"},
                                                                                  {"fpe", "arithmetic fault"},
                                                                                  {"ill", "illegal instruction"},
                                                                                  {"abort", "abort"},
                                                                                  {"stack", "segmentation fault"},
                                                                                  {"helper", "segmentation fault"}}) {
    INFO(how);
    const std::string command =
        fmt::format("run graph.toml in --plugins mine.so --threads 4 --set risky.by={0} -o {0}.csv", how);
    const Outcome crashed = space.sonoflow(command);
    CHECK(crashed.code == ended_by_signal);
    CHECK_CONTAINS(crashed.err, "error: in/b.wav: node risky (test_crash) crashed: " + name);
    CHECK(space.sonoflow(command).code == 3);
    CHECK_CONTAINS(space.read(how + ".csv.failures.csv"),
                   "in/b.wav,failed,,,risky,\"crashed in an earlier run (" + name);
    CHECK_CONTAINS(space.read(how + ".csv"), "in/a.wav,");
    CHECK_CONTAINS(space.read(how + ".csv"), "in/c.wav,");
  }
}

TEST_CASE("a node that calls exit counts as crashed") {
  const Workspace space;
  write_inputs(space);
  const std::string command = "run graph.toml in --plugins mine.so --threads 4 --set risky.by=exit -o out.csv";
  const Outcome ended = space.sonoflow(command);
  CHECK(ended.code == 1);
  CHECK_CONTAINS(ended.err, "in/b.wav: node risky (test_crash) crashed: it called exit");
  CHECK(space.sonoflow(command).code == 3);
  CHECK_CONTAINS(space.read("out.csv"), "in/c.wav,");
}

TEST_CASE("a file that crashed a node is left out until the plugin or the file has changed") {
  const Workspace space;
  write_inputs(space);
  std::vector<float> samples(8000, 0.25F);
  samples[7920] = 0.75F;  // in the last clip, when its array has been begun
  synthetic::write_audio(space / "in/b.wav", samples, 8000, 1, 0x10006);
  const std::string command = "run graph.toml in --plugins mine.so --threads 1 -o out";
  CHECK(space.sonoflow(command).code == ended_by_signal);
  CHECK(space.sonoflow(command).code == 3);
  CHECK(space.tree("out").size() == 4);  // two arrays, the journal and the failure list
  CHECK_CONTAINS(space.sonoflow(command).err, "2 done, 1 failed");

  space.write("mine.so", space.read("mine.so") + "rebuilt");
  CHECK(space.sonoflow(command).code == ended_by_signal);
  space.write_scene("in/b.wav", {8000, 1, 0.03});
  CHECK_CONTAINS(space.succeed(command).err, "3 done, 0 failed");
}

TEST_CASE("a crash fails only the outputs that depend on its node") {
  const Workspace space;
  write_inputs(space);
  const std::string command = "run graph.toml in --plugins mine.so --tap audio --tap stft -o out";
  CHECK(space.sonoflow(command).code == ended_by_signal);
  CHECK(space.sonoflow(command).code == 3);
  CHECK((fs::exists(space / "out/audio/b.npy") && !fs::exists(space / "out/stft/b.npy")));
}

TEST_CASE("a crash in training names its node") {
  const Workspace space;
  write_inputs(space);
  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.3}, 1);
  fs::copy_file(space / "in/b.wav", space / "data/rain/b.wav");
  space.write("train.toml",
              "include = 'wavelet-dcnn'\ntrain.epochs = 1\n"
              "nodes.risky = { type = 'test_crash', input = 'audio' }\nnodes.stft.input = 'risky'");
  const Outcome outcome = space.sonoflow("train train.toml data --plugins mine.so -o model");
  CHECK(outcome.code == ended_by_signal);
  CHECK_CONTAINS(outcome.err, "node risky (test_crash) crashed: segmentation fault");
}

}  // namespace
}  // namespace sonoflow::testing
