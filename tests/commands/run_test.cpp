// `run`, `check`, `nodes` and `graphs`, as a user calls them.
#include <cstring>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("run mirrors a folder as arrays, with the same bits on any number of threads") {
  const Workspace space;
  space.write_scene("in/a.wav", {22050, 1, 1});
  space.write_scene("in/deep/a.wav", {48000, 2, 6});
  space.write_scene("in/tiny.wav", {8000, 3, 0.001});
  space.write("in/notes.txt", "not audio");
  CHECK_CONTAINS(space.succeed("run log-mel in -o 1 --threads 1").err, "3 done, 0 failed, 1 skipped");
  CHECK_CONTAINS(space.read("1/deep/a.npy").substr(10, 118), "(128, 563, )");
  CHECK(space.read("1/tiny.npy").size() == 128 + 128 * 4);
  for (const std::string threads : {"2", "8", "64"}) {
    space.succeed(fmt::format("--threads {0} run log-mel in --format npy -o {0}", threads));
    for (const char* name : {"/a.npy", "/deep/a.npy", "/tiny.npy"})
      CHECK(space.read(threads + name) == space.read(std::string("1") + name));
  }
  CHECK(!fs::exists(space / ".cache"));
}

TEST_CASE("the graphs that cut segments give all of a file's segments") {
  const Workspace space;
  space.write_scene("a.wav", {8000, 1, 3});
  for (const std::string graph : {"spectrogram", "scalogram", "functionals-gru --tap mel_functionals"}) {
    space.succeed("run " + graph + " a.wav -o a.npy");
    CHECK_CONTAINS(space.read("a.npy").substr(10, 118), "'shape': (5, ");
  }
}

TEST_CASE("digital silence is -100 dB") {
  const Workspace space;
  synthetic::write_audio(space / "silence.wav", std::vector<float>(100), 8000, 1);
  space.succeed("run log-mel silence.wav -o silence.npy");
  float level = 0;
  std::memcpy(&level, &space.read("silence.npy").at(128), sizeof(level));
  CHECK(level == doctest::Approx(-100));
}

TEST_CASE("a bad file is named and the others are done") {
  const Workspace space;
  space.write_scene("in/good.wav", {});
  space.write("in/bad.wav", "RIFF....WAVE");
  const Outcome outcome = space.sonoflow("run log-mel in gone.wav -o out");
  CHECK(outcome.code == 3);
  CHECK_CONTAINS(outcome.err, "error: in/bad.wav: cannot be read as audio");
  CHECK_CONTAINS(outcome.err, "error: gone.wav: No such file");
  CHECK(std::distance(fs::directory_iterator(space / "out/in"), {}) == 1);

  space.write("kept.csv", "earlier results");
  CHECK(space.sonoflow("run log-mel in/bad.wav -o kept.csv --overwrite").code == 1);
  CHECK(space.read("kept.csv") == "earlier results");
}

TEST_CASE("--tap, --set and a graph's own writer choose what is written") {
  const Workspace space;
  space.write_scene("a.wav", {44100, 2, 2.5});
  space.succeed("--set audio.clip=1 run wavelet-dcnn a.wav --tap scalogram --set audio.channels=1 -o out");
  CHECK_CONTAINS(space.read("out/a.npy").substr(10, 118), "(3, 1, 92, 6, )");
  space.write("mine.toml", "include = 'log-mel'\n[nodes]\nmel.bands = 2\nout = { type = 'write_csv', input = 'mel' }");
  space.succeed("run mine.toml a.wav -o table");
  CHECK(lines_of(space.read("table")).size() == 1 + 216);
  CHECK(space.succeed("run mine.toml a.wav").out == space.read("table"));
}

TEST_CASE("a wrong command line or graph gives exit code 2 and the cause") {
  const Workspace space;
  space.write_scene("a.wav", {});
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "SUBCOMMANDS"},
           {"run log-mel", "INPUT is required"},
           {"run logmel a.wav", "logmel is not a file or a bundled graph"},
           {"run log-mel a.wav --format xls", "must be one of arff, audacity, csv, dcase, jsonl, npy, png, raven"},
           {"run log-mel a.wav -o out --top 2", "--top does not apply to the writer write_npy"},
           {"run log-mel a.wav --top 0", "--top: write_csv: top is 0"},
           {"run log-mel a.wav --shard 2/2", "must be I/N"},
           {"run log-mel -", "such as --pcm"},
           {"run log-mel a.wav --format npy", "name a folder with -o"},
           {"run log-mel a.wav --format csv -o a.wav", "would overwrite the input a.wav"},
           {"run log-mel a.wav --tap mell", "--tap: there is no node \"mell\""},
           {"run log-mel a.wav --set mel.type=mean_pool",
            "node mel (mean_pool): needs an input of [..., time, feature]"},
           {"run log-mel a.wav --threads 0", "--threads"},
           {"run wavelet-dcnn a.wav", "train"},
           {"evaluate wavelet-dcnn . -o out", "is a graph, not a model"},
           {"check log-mel --set stft.fft=100", "shorter than the window"},
           {"nodes sftf", "there is no node type"},
       }) {
    INFO(arguments);
    const Outcome outcome = space.sonoflow(arguments);
    CHECK(outcome.code == 2);
    CHECK_CONTAINS(outcome.err, cause);
  }
}

TEST_CASE("check, nodes and graphs describe what is installed") {
  const Workspace space;
  for (const std::string& line : lines_of(space.succeed("graphs").out)) {
    CHECK_CONTAINS(space.succeed("check " + line.substr(0, line.find(' '))).out, "For one clip");
  }
  const std::string shapes = space.succeed("check wavelet-dcnn").out;
  for (const char* part :
       {"10 s in stereo at 44.1 kHz", "[channel 2, frequency 92, time 54]", "74,366", "[time 54, feature 312]"})
    CHECK_CONTAINS(shapes, part);
  CHECK_CONTAINS(space.succeed("check log-mel --dot").out, "1 -> 2;");
  CHECK_CONTAINS(space.succeed("nodes stft").out, "taper = \"hann\"");
  CHECK_CONTAINS(space.succeed(fmt::format("nodes --plugins '{}'", test_plugin(TEST_NODES).string())).out,
                 "test_both_signs");
}

}  // namespace
}  // namespace sonoflow::testing
