// Plugins, as their authors and users meet them.
#include <boost/json.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

std::string library(const std::string& name) { return " '" + test_plugin(name.c_str()).string() + "'"; }

TEST_CASE("check --plugin finds each usual mistake, and passes right nodes") {
  const Workspace space;
  const Outcome outcome = space.sonoflow("check --plugin" + library("faulty_nodes.so"));
  CHECK(outcome.code == 1);
  const std::map<std::string, std::string> findings{
      {"unwritten", "leaves part of an output unwritten"},
      {"wrong_gradient", "the gradient of input 0 is"},
      {"unguarded", "is not finite if every input is 0"},
      {"shared_scratch", "calls at the same time disturb each other"},
      {"overrun", "past the end of an output"},
      {"assigns_gradient", "it overwrites the gradient of the weight gain"},
      {"past_gradient", "past the end of the gradient of the weight gain"},
      {"stale_binding", "differs once its weights are bound"},
      {"batch_digits", "last digits differ in a batch of 19"},
      {"training_shape", "past the end of an output"},
      {"short_reach", "more of the time axis than set_local declares"},
      {"unused_state", "its state does not carry all that it needs"}};
  const std::string printed = '\n' + outcome.out;
  for (const auto& [node, finding] : findings) {
    const std::size_t first_failure = printed.find("FAILED: ", printed.find('\n' + node + " on "));
    CHECK_CONTAINS(lines_of(printed.substr(first_failure)).at(0), finding);
  }
  CHECK_CONTAINS(outcome.out, "choosy accepts none of the usual inputs");
  space.write("graph.toml",
              "include = 'log-mel'\n[nodes]\nmfcc = { type = 'mfcc', input = 'decibels' }\nlast = { type = 'choosy', "
              "input = 'mfcc' }");
  CHECK_CONTAINS(space.sonoflow("check graph.toml --plugin" + library("faulty_nodes.so")).out, "choosy on ");
  for (const char* name : {TEST_NODES, "sdk_examples/pcen.so", "sdk_examples/peak_normalize.so"})
    CHECK_CONTAINS(space.succeed("check --plugin" + library(name)).out, "all checks passed");
}

TEST_CASE("the example reader gives what read_audio gives, and the C example its peak") {
  const Workspace space;
  space.write("a.raw", space.read(space.write_scene("a.wav", {16000, 2, 2.5})).substr(44));
  const std::string plugins = " --plugins" + library("sdk_examples");
  space.succeed("run log-mel a.wav --set audio.channels=keep --set audio.clip=1 -o wav.npy");
  space.succeed("run log-mel a.raw --set audio.type=read_raw --set audio.channels=2 -o raw.npy" + plugins);
  CHECK(bool(space.read("raw.npy") == space.read("wav.npy")));
  CHECK_CONTAINS(
      space.succeed("check --sample a.raw --set read_raw.channels=2 --plugin" + library("sdk_examples/read_raw.so"))
          .out,
      "reading                    ok");

  synthetic::write_audio(space / "b.wav", {0.125F, -0.25F}, 8000, 1, 0x10006);
  space.write("graph.toml",
              "[nodes]\na = { type = 'read_audio' }\nb = { type = 'peak_normalize', input = 'a', peak = 0.5 }");
  const std::vector<std::string> rows = lines_of(space.succeed("run graph.toml b.wav" + plugins).out);
  CHECK((rows.at(1).ends_with(",0.25") && rows.at(2).ends_with(",-0.5")));
}

TEST_CASE(
    "plugins come from --plugins and SONOFLOW_PLUGIN_PATH, never unasked, and a model names one that is missing") {
  Workspace space;
  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.5}, 1);
  fs::copy_file(test_plugin("sdk_examples/pcen.so"), space / "pcen.so");
  const std::string train =
      "train mel-dcnn data -o model --set fbank.type=pcen --set fbank.epsilon=1e-5 --set train.epochs=1";
  space.variables = "SONOFLOW_PLUGIN_PATH=::";
  CHECK_CONTAINS(space.sonoflow(train).err, "has no key \"epsilon\"");  // the bundled pcen does not
  space.variables = "SONOFLOW_PLUGIN_PATH=gone:.";
  const std::string notes = space.succeed(train).err;
  CHECK_CONTAINS(notes, "names gone, which does not exist");
  CHECK_CONTAINS(notes, "pcen.so takes the place of the bundled one");
  space.variables.clear();
  const Outcome outcome = space.sonoflow("run model data");
  CHECK(outcome.code == 2);
  CHECK_CONTAINS(outcome.err, "model needs the node pcen from the plugin pcen.so");
  CHECK(lines_of(space.succeed("run model data --plugins pcen.so").out).size() == 11);
  CHECK_CONTAINS(space.sonoflow("nodes --plugins '" + (installation_folder() / "lib").string() + "'").err,
                 "does not export sonoflow_plugin");
}

TEST_CASE("a rebuilt plugin gets no stale cache entry, checkpoint or result") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.5}, 1);
  space.write("graph.toml",
              "include = 'wavelet-dcnn'\ntrain.epochs = 1\nparameters.filters = 'original'\n"
              "nodes.peak = { type = 'peak_normalize', input = 'audio' }\nnodes.stft.input = 'peak'");
  const std::string built = read_file(test_plugin("sdk_examples/peak_normalize.so"), UINTMAX_MAX);
  for (const int build : {1, 2}) {
    space.write("mine.so", built + std::to_string(build));
    for (const char* command :
         {"crossval graph.toml data --folds 2 -o out", "run graph.toml data --tap peak -o out.csv"})
      CHECK(space.succeed(command + std::string(" --plugins mine.so")).err.find("resuming") == std::string::npos);
    CHECK_CONTAINS(space.succeed("cache").out, fmt::format(": {} entries", 10 * build));
  }
}

TEST_CASE("new-plugin names the node after its folder, and overwrites nothing") {
  const Workspace space;
  CHECK_CONTAINS(space.succeed("new-plugin 'work/2nd Try/'").out, "my_2nd_try");
  CHECK_CONTAINS(space.read("work/2nd Try/graph.toml"), "type = \"my_2nd_try\"");
  CHECK_CONTAINS(space.succeed("new-plugin stft").out, "my_stft");
  CHECK(space.sonoflow("new-plugin work").code == 2);
}

TEST_CASE("docs/nodes.md is what `sonoflow nodes --markdown` prints") {
  CHECK(bool(Workspace().succeed("nodes --markdown").out == read_file(DOCS "/nodes.md", UINTMAX_MAX)));
}

TEST_CASE("bash completes commands, options and graphs") {
  Workspace space;
  space.write("completion", space.succeed("completion bash").out);
  space.write("try", R"(PATH=$(dirname "$1"):$PATH; shift; source completion
COMP_WORDS=(sonoflow "$@") COMP_CWORD=$#; _sonoflow; echo "${COMPREPLY[@]}")");
  space.variables = "bash try";
  CHECK(space.succeed("cro").out == "crossval\n");
  CHECK(space.succeed("slurm st").out == "status\n");
  CHECK(space.succeed("slurm run log").out == "log-mel\n");
  CHECK(space.succeed("run x --est").out == "--estimate\n");
}

}  // namespace
}  // namespace sonoflow::testing
