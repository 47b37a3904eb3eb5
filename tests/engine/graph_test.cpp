#include "engine/runtime/network.hpp"
#include "engine/runtime/reader.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string front = R"([nodes.audio]
type = "read_audio"
[nodes.stft]
type = "stft"
input = "audio"
)";

const std::string branch = R"([parameters]
bands = 8
[nodes]
mel = { type = "filterbank", input = "input", bands = "$bands" }
log = { type = "log", input = "mel" }
)";

const Setting& setting(Graph& graph, const std::string& node, const char* key) {
  return *graph.nodes[graph.find(node, "test").node].setting(key);
}

TEST_CASE("nodes run after their inputs, in whatever order they are written") {
  const Graph graph = Workspace().graph("[nodes.last]\ntype = 'log'\ninput = 'stft'\n" + front);
  CHECK(graph.nodes[0].name == "audio");
  CHECK(graph.nodes[2].name == "last");
  CHECK(graph.outputs() == std::vector{2});
}

TEST_CASE("an include is a start that the file, its variants and --set change in turn") {
  const Workspace space;
  space.write("parts/front.toml", front + "hop = 0.5\nwindow = 0.7\n[parameters]\nkind = 'plain'\nsize = 64");
  const std::string text = R"(include = "parts/front.toml"
[nodes]
stft = { window = 0.6, fft = "$size" }
log = { type = "log", input = "stft", floor = 2 }
[variants.kind.other]
stft.hop = 0.25
log.type = "identity"
train.epochs = 7
)";
  Graph plain = space.graph(text);
  CHECK(setting(plain, "stft", "hop").number == 0.5);
  CHECK(setting(plain, "stft", "window").number == 0.6);
  CHECK(setting(plain, "stft", "fft").number == 64);

  Graph other = space.graph(text, {"kind=other", "size=auto"});
  CHECK(setting(other, "stft", "hop").number == 0.25);
  CHECK(setting(other, "stft", "fft").text == "auto");
  CHECK(other.nodes[2].title() == "node log (identity)");
  CHECK(other.stages[0].epochs == 7);

  Graph set = space.graph(text, {"stft.hop=1", "kind=other", "train.epochs = 2", "stft.hop=2"});
  CHECK(setting(set, "stft", "hop").number == 2);
  CHECK(set.stages[0].epochs == 2);
  CHECK_FAILS(space.graph(text, {"kind=othre"}),
              "--set kind=othre: kind is \"othre\", but must be one of other, plain");
}

TEST_CASE("subgraphs are inlined, take parameters, nest, and share equal nodes") {
  const Workspace space;
  space.write("parts/branch.toml", branch);
  space.write("parts/outer.toml", "[nodes.inner]\ntype = 'graph'\nfile = 'branch.toml'\ninput = 'input'\n");
  const std::string text = front + R"([nodes]
a = { type = "graph", file = "parts/branch.toml", input = "stft", bands = 4 }
b = { type = "graph", file = "parts/outer.toml", input = "stft" }
both = { type = "concat", input = ["a", "b"], axis = "frequency" }
again = { type = "stft", input = "audio" }
)";
  Graph graph = space.graph(text, {"b.inner.bands=6", "a.log.floor=3"});
  CHECK(setting(graph, "a.mel", "bands").number == 4);
  CHECK(setting(graph, "b.inner.mel", "bands").number == 6);
  CHECK(setting(graph, "a", "floor").number == 3);
  CHECK(graph.find("again", "") == graph.find("stft", ""));
  const Network network(graph, audio_spec({8000, 0, 8000, 8000}), 0, NodeSet(graph.size(), true));
  CHECK(message(network.spec({graph.find("both", "").node})) == "[frequency 10, time 51]");
}

TEST_CASE("a resolved graph reads back as itself, and --set still reaches its subgraphs' nodes") {
  const Graph graph(load_document("wavelet-dcnn", {"train.stages.joint.frozen=dcnn"}), registry());
  CHECK(Graph(parse_flat_document(graph.to_toml(), "model", {}), registry()).to_toml() == graph.to_toml());
  Graph changed(parse_flat_document(graph.to_toml(), "model", {"dcnn.decision.rule=vote"}), registry());
  CHECK(setting(changed, "dcnn.decision", "rule").text == "vote");
  CHECK_FAILS(parse_flat_document("include = 'log-mel'", "model", {}), "no key \"include\"");
}

TEST_CASE("a graph saved on Windows is the same graph") {
  const Workspace space;
  std::string saved = "\xef\xbb\xbf";
  for (const std::string& line : lines_of(front)) saved += line + "\r\n";
  CHECK(space.graph(saved).to_toml() == space.graph(front).to_toml());
}

TEST_CASE("a wrong graph gets its file, line, fault and what is accepted") {
  const Workspace space;
  const std::vector<std::pair<std::string, std::string>> faults{
      {"windw = 3", "graph.toml:6: node stft (stft) has no key \"windw\"; it accepts type, input, window"},
      {"hop = -1", "graph.toml:6: node stft (stft): hop is -1, but must be a number from"},
      {"hop = nan", "hop is nan"},
      {"fft = 2.5", "fft is 2.5, but must be a whole number from 2 to 4194304 samples or \"auto\""},
      {"taper = 'hanning'", R"(must be "hann" or "hamming" or "povey" or "rectangle")"},
      {"symmetric = 1", "must be true or false"},
      {"hop = '$hop'", "graph.toml:6: $hop is not in [parameters]"},
      {"hop = ", "graph.toml:6: not valid TOML"},
      {"[$]", "graph.toml:6: not valid TOML"},
      {"écart = 1", "graph.toml:6: not valid TOML"},
      {"[node.x]", "graph.toml:6: a graph has no key \"node\""},
      {"[nodes.x]", "graph.toml:6: node x needs a type"},
      {"[nodes.x]\ntype = 'lg'", "graph.toml:7: node x: no loaded plugin has the type \"lg\""},
      {"[nodes.x]\ntype = 'log'", "graph.toml:6: node x (log) has 0 input(s), but takes 1"},
      {"[nodes.x]\ntype = 'log'\ninput = 'sftf'",
       "graph.toml:8: input of node x (log): there is no node \"sftf\"; there are audio, stft, x"},
      {"[nodes.x]\ntype = 'log'\ninput = 'y'\n[nodes.y]\ntype = 'log'\ninput = 'x'",
       "graph.toml:6: the inputs of x, y form a cycle"},
      {"[nodes.x]\ntype = 'read_audio'\nclip = 1", "graph.toml:6: node x (read_audio) has no input"},
      {"[nodes.x]\ntype = 'graph'\nfile = 'graph.toml'", "graph.toml:8: \"graph.toml\" contains itself"},
      {"[nodes.x]\ntype = 'graph'\nfile = 'gone.toml'", "graph.toml:8: cannot find \"gone.toml\""},
      {"[train]\nepoch = 3", "graph.toml:7: train has no key \"epoch\""},
      {"[train]\nfrozen = ['mel']", "graph.toml:7: frozen: there is no node \"mel\""},
      {"[train]\nschedule = 'plateau'\nvalidation = 0", "validation cannot be 0"},
  };
  for (const auto& [addition, expected] : faults) {
    CHECK_THROWS_WITH_AS(space.graph(front + addition), doctest::Contains(expected.c_str()), UsageError);
  }
  CHECK_FAILS(space.graph(""), "has no nodes");
  CHECK_FAILS(space.graph(front, {"sftf.hop=1"}), "--set sftf.hop=1: there is no node \"sftf\"");
  CHECK_FAILS(space.graph(front, {"hop=1"}), "has no parameter \"hop\"");
  CHECK_FAILS(space.graph(front, {"stft.hop"}), "expected NAME=VALUE");
}

TEST_CASE("a mismatch of axes shows when the graph is prepared") {
  const Graph graph = Workspace().graph(front + "[nodes.fc]\ntype = 'mean_pool'\ninput = 'stft'");
  CHECK_FAILS(
      Network(graph, audio_spec({8000, 0, 8000, 8000}), 0, NodeSet(3, true)),
      "graph.toml:6: node fc (mean_pool): needs an input of [..., time, feature], but got [time 51, frequency 257]");
}

TEST_CASE("graphs past the limits are refused") {
  const Workspace space;
  CHECK_FAILS(space.graph(std::string(max_graph_bytes + 1, ' ')), "the limit");
  CHECK_FAILS(space.graph(fmt::format("a{} = 1", fmt::join(std::vector<std::string>(100000, ".a"), ""))), "dots");
  for (int depth = 0; depth < 20; ++depth) {
    space.write(fmt::format("deep{}.toml", depth), fmt::format("include = 'deep{}.toml'", depth + 1));
    const std::string next = fmt::format("{{ type = 'graph', file = 'wide{}.toml' }}", depth + 1);
    space.write(fmt::format("wide{}.toml", depth), depth < 13 ? fmt::format("[nodes]\na = {0}\nb = {0}", next) : front);
  }
  CHECK_FAILS(space.graph("include = 'deep0.toml'"), "nested more than 16 deep");
  CHECK_FAILS(space.graph("include = 'wide0.toml'"), "more than 2000 nodes");
}

TEST_CASE("a library that is no usable plugin is refused with the cause") {
  const Workspace space;
  Registry loaded;
  CHECK_FAILS(loaded.load(test_plugin(WRONG_VERSION)), "was built for plugin interface 4");
  CHECK_FAILS(loaded.load(space.write("notes.so", "text")), "cannot load the plugin");
  fs::copy_file(loaded.find("stft")->library, space / "twin.so");
  loaded.load(space / "twin.so");
  CHECK(loaded.find("stft")->library.filename() == "twin.so");
  fs::copy_file(space / "twin.so", space / "triplet.so");
  CHECK_FAILS(loaded.load(space / "triplet.so"), "two plugins have a node biquad");
}

}  // namespace
}  // namespace sonoflow::testing
