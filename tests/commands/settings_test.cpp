// Every setting takes effect or is refused, and all commands judge a graph alike.
#include <sonoflow/random.hpp>

#include "engine/runtime/model.hpp"
#include "engine/support/text.hpp"
#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

const std::string classifier = R"([parameters]
bands = 8
spare = 1
labels = "auto"
[nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio" }
mel = { type = "filterbank", input = "stft", bands = "$bands" }
log = { type = "log", input = "mel" }
scaled = { type = "normalize", input = "log" }
frames = { type = "flatten", input = "scaled" }
pooled = { type = "mean_pool", input = "frames" }
hidden = { type = "dense", input = "pooled", units = 6 }
dropped = { type = "dropout", input = "hidden", rate = 0.1 }
logits = { type = "dense", input = "dropped", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
decision = { type = "softmax", input = "logits" }
[train]
epochs = 3
batch = 4
learning_rate = 0.02
[variants.labels.several]
loss.type = "binary_cross_entropy"
decision.type = "sigmoid"
)";

struct Fixture : Workspace {
  Fixture() {
    write("graph.toml", classifier);
    synthetic::write_scenes(*this / "data", 2, {8000, 1, 0.2}, 1);
    write_scene("a.wav", {8000, 1, 0.2});
  }

  /// Recordings of a faint engine, in which birds sing in second 1 and a siren in second 4.
  void write_annotated() const {
    constexpr Index rate = 8000;
    std::string table = "file,start,end,label\n";
    for (int file = 0; file < 5; ++file) {
      std::vector<float> samples = synthetic::make_scene(1, {rate, 1, 6}, file);
      for (float& sample : samples) sample *= 0.05F;
      std::ranges::copy(synthetic::make_scene(0, {rate, 1, 1}, file), samples.begin() + rate);
      std::ranges::copy(synthetic::make_scene(3, {rate, 1, 1}, file), samples.begin() + 4 * rate);
      synthetic::write_audio(*this / fmt::format("long{}.wav", file), samples, rate, 1, 0x10006);
      if (file < 4) table += fmt::format("long{0}.wav,1,2,birds\nlong{0}.wav,4,5,siren\n", file);
    }
    write("events.csv", table);
  }

  /// A digest of the weights alone, since a model's graph would show even a setting that did nothing.
  std::string trained_weights(const std::string& graph, const std::string& options) const {
    succeed(fmt::format("train {} data -o trial.model {}", graph, options));
    return read_tensor_file(*this / "trial.model").checksum("");
  }

  void refuses(const std::string& command, const std::string& cause) const {
    const Outcome outcome = sonoflow(command);
    CHECK_MESSAGE(outcome.code == 2, command);
    CHECK_CONTAINS(outcome.err, cause);
  }
};

TEST_CASE("a training setting changes the weights, whether GRAPH is a graph, has stages or is a model") {
  const Fixture space;
  space.write("staged.toml", "include = 'graph.toml'\n[train.stages]\nfirst = { epochs = 2 }\nsecond = { epochs = 1 }");
  space.succeed("train staged.toml data -o staged.model");
  const std::array settings{"epochs=4",     "epochs_scale=2", "repeats=2",         "min_clips=50",
                            "batch=2",      "min_batches=9",  "optimizer=rmsprop", "learning_rate=0.001",
                            "warmup=0.5",   "clip_norm=0.01", "schedule=constant", "learning_rate_scale=2",
                            "frozen=hidden"};
  const std::string usual = space.trained_weights("graph.toml", ""), staged = space.trained_weights("staged.toml", "");
  CHECK(space.trained_weights("staged.model", "") == staged);
  for (const std::string setting : settings) {
    CAPTURE(setting);
    const std::string option = "--set train." + setting;
    CHECK(space.trained_weights("graph.toml", option) != usual);
    const std::string changed = space.trained_weights("staged.toml", option);
    CHECK(changed != staged);
    CHECK(space.trained_weights("staged.model", option) == changed);
  }
}

TEST_CASE("train.frozen reaches a stage that freezes other nodes") {
  const Graph graph(load_document("wavelet-dcnn", {"train.frozen=dcnn.fc1"}), registry());
  CHECK(graph.stages.at(0).frozen == std::vector<std::string>{"dcnn.fc1", "wavelets"});
  CHECK(graph.stages.at(1).frozen == std::vector<std::string>{"dcnn.fc1"});
  const Graph stored(parse_flat_document(graph.to_toml(), "model", {"train.frozen=dcnn.fc2"}), registry());
  CHECK(stored.stages.at(0).frozen == std::vector<std::string>{"dcnn.fc2", "wavelets"});
  CHECK(stored.stages.at(1).frozen == std::vector<std::string>{"dcnn.fc2"});
}

TEST_CASE("a setting that would have no effect is refused, with the reason") {
  const Fixture space;
  space.succeed("train graph.toml data -o model");
  const std::string train = "train graph.toml data -o none --set ";
  space.refuses(train + "spare=2", "--set spare=2 would have no effect: no node or stage uses it");
  space.refuses(train + "bands=4 --set mel.bands=6", "--set bands=4 would have no effect");
  space.refuses(train + "train.weight_decay=0.1", "needs train.optimizer=adamw");
  space.refuses(train + "train.patience=2", "needs train.validation above 0");
  space.refuses(train + "train.frozen=mel", "mel has no weights or randomness");
  space.refuses(train + "labels=many", "must be one of several, one, auto");
  space.refuses("check wavelet-dcnn --set train.stages.jiont.epochs_scale=0", "there is no stage \"jiont\"");
  space.refuses("check wavelet-dcnn --set dcnn.train.epochs=2", "would have no effect");
  space.refuses("check wavelet-dcnn --set temporal=mean --set dcnn.chunk=9", "dcnn.chunk=9 would have no effect");
  space.refuses("check log-mel --set train.epochs=2", "has no loss node");
  space.refuses("run model a.wav --set train.epochs=2", "this command does not train");
  space.refuses("evaluate model data -o none --set train.epochs=2", "this command does not train");
  space.refuses("run model a.wav --set labels=several", "a model has no parameters");
  space.refuses("run model a.wav --set dropped.rate=0.5", "node dropped (dropout) acts only in training");
  space.refuses("run log-mel a.wav --tap stft --set mel.bands=4", "does not lead to this output");
  space.refuses("crossval graph.toml data -o none --set bands=4 --sweep bands=5,6", "--sweep bands=5,6 overrides it");
  space.refuses("crossval graph.toml data -o none --seed 1 --sweep seed=2,3", "--seed would have no effect");
  CHECK(!fs::exists(space / "none"));
  CHECK_CONTAINS(space.succeed("run model a.wav --set mel.low=100").err, "the model was trained with mel.low = 0");
  CHECK_CONTAINS(space.succeed(train + "audio.rate=4000 --init model").err, "was trained with audio.rate = 8000");
  CHECK(space.succeed("run model a.wav -q --set audio.clip=0.1").err.empty());
  CHECK_CONTAINS(space.sonoflow("run model a.wav --threshold 80").err, "probabilities lie from 0 to 1");
}

TEST_CASE("each point of a sweep equals the same --set alone") {
  const Fixture space;
  space.write_annotated();
  using Swept = std::vector<std::string>;  // a name and two values
  std::vector<Swept> of_reader{{"audio.clip", "1", "2"}, {"audio.rate", "4000", "8000"}, {"audio.clip", "auto", "3"}};
  std::vector<Swept> others{{"bands", "4", "6"}, {"train.batch", "3", "8"}, {"stft.hop", "0.02", "0.05"}};
  Random(12).shuffle(others);
  for (std::size_t round = 0; round < others.size(); ++round) {
    const Swept &a = of_reader[round], &b = others[round];
    const std::string command = "crossval graph.toml events.csv --folds 2 -o ";
    space.succeed(
        fmt::format("{}grid{} --sweep {}={},{} --sweep {}={},{}", command, round, a[0], a[1], a[2], b[0], b[1], b[2]));
    for (int point = 0; point < 4; ++point) {
      const std::string first = a[0] + '=' + a.at(1 + point / 2), second = b[0] + '=' + b.at(1 + point % 2);
      const std::string alone = fmt::format("alone{}-{}", round, point);
      space.succeed(fmt::format("{}{} --set {} --set {}", command, alone, first, second));
      CHECK(space.read(fmt::format("grid{}/{},{}/predictions.csv", round, first, second)) ==
            space.read(alone + "/predictions.csv"));
    }
  }
  space.refuses("crossval graph.toml events.csv -o none --sweep labels=one,several", "cannot be compared");
}

TEST_CASE("a stored fold of other settings is made again, and the user is told") {
  const Fixture space;
  const std::string command = "crossval graph.toml data --folds 2 -o out";
  space.succeed(command);
  CHECK_CONTAINS(space.succeed(command + " --set bands=5").err, "starting afresh: 2 stored result(s)");
}

TEST_CASE("what only feeds a loss is no decision, and of two decisions the graph must name one") {
  const Fixture space;
  const std::string head = R"(include = "graph.toml"
[nodes]
head = { type = "dense", input = "pooled", units = "classes" }
head_loss = { type = "cross_entropy", input = "head" }
features = { type = "relu", input = "hidden" }
)";
  const std::string second = head + "second = { type = 'softmax', input = 'head' }\n";
  space.write("ambiguous.toml", second);
  for (const std::string& text : {head, "output = 'decision'\n" + second}) {
    space.write("heads.toml", text);
    space.succeed("train heads.toml data -o model");
    CHECK(space.succeed("run model a.wav").out == space.succeed("run model a.wav --tap decision").out);
  }
  for (const std::string command : {"check {}", "train {} data -o none", "crossval {} data --folds 2 -o none"}) {
    space.refuses(fmt::format(fmt::runtime(command), "ambiguous.toml"), "could be any of decision, second");
    space.refuses(fmt::format(fmt::runtime(command), "graph.toml --set decision.type=sigmoid"), "a sigmoid goes with");
  }
  space.refuses("run model a.wav --set decision.type=sigmoid", "a sigmoid goes with");
}

TEST_CASE("labels = auto learns the unmarked time of annotated recordings as background") {
  const Fixture space;
  space.write_annotated();
  CHECK_CONTAINS(space.succeed("train graph.toml data -o clips.model").err, "labels = one");
  CHECK_CONTAINS(space.succeed("train compact-cnn events.csv -o model --set train.epochs=20").err, "labels = several");
  std::vector<std::string> events;
  for (const std::string& line : lines_of(space.succeed("run model long4.wav").out))
    events.push_back(line.substr(0, line.rfind(',')));
  CHECK(events == std::vector<std::string>{"file,start,end,label", "long4.wav,1.000000,2.000000,birds",
                                           "long4.wav,4.000000,5.000000,siren"});
  CHECK_CONTAINS(space.succeed("train compact-cnn data -o tuned --init model --set train.epochs=1").err,
                 "labels = several, as in the model of --init");
}

TEST_CASE("a model holds its network file, and finds its weights beside it or where training did") {
  const Fixture space;
  write_small_network(space);
  space.succeed(
      "train imagenet-transfer data -o models/model --set network=small.toml --set cnn.weights=small.safetensors "
      "--set image.size=50 --set train.epochs=1");
  const std::string run = "run models/model a.wav --all-scores", expected = space.succeed(run).out;
  CHECK(contains(load_model(space / "models/model", {}, registry()).files_read(),
                 fs::canonical(space / "small.safetensors")));
  std::string other = small_network;
  other.replace(other.find("true"), 4, "false");
  space.write("small.toml", other);
  space.write("other.toml", other);
  CHECK(space.succeed(run).out == expected);
  CHECK_CONTAINS(space.sonoflow(run + " --set cnn.network=other.toml").err, "was trained with small.toml");

  const Workspace elsewhere;
  elsewhere.write("a.wav", space.read("a.wav"));
  elsewhere.write("models/model", space.read("models/model"));
  write_small_network(elsewhere, 2);  // other weights of the same name
  CHECK(elsewhere.succeed(run).out == expected);
  fs::rename(space / "small.safetensors", elsewhere / "models/small.safetensors");
  CHECK(elsewhere.succeed(run).out == expected);
  CHECK_CONTAINS(space.sonoflow(run).err, "cannot find small.safetensors");
}

TEST_CASE("rows of frames and segments cover each instant once, in order") {
  const Workspace space;
  Random random(4);
  for (int trial = 0; trial < 6; ++trial) {
    const double seconds = trial == 0 ? 2.048 : 1 + std::floor(200 * random.uniform()) / 100;
    space.write_scene("a.wav", {8000, 1, seconds});
    for (const std::string graph :
         {"log-mel --set mel.bands=2", "scalogram --tap segments --set segments.length=0.001 --set segments.hop=0.3"}) {
      const std::string command = fmt::format("run {} a.wav --set audio.clip={}", graph, trial == 0 ? "file" : "0.96");
      std::string covered = "0.000000";
      const std::vector<std::string> lines = lines_of(space.succeed(command).out);
      for (const std::string& line : std::span(lines).subspan(1)) {
        const std::string start = line.substr(6, 8), end = line.substr(15, 8);
        CHECK((start == covered && end > start));
        covered = end;
      }
      CHECK(std::stod(covered) == doctest::Approx(seconds).epsilon(1e-3));
    }
  }
}

TEST_CASE("a node's warning is about the audio that came, not the audio that was assumed") {
  const Workspace space;
  space.write_scene("16.wav", {16000, 1, 0.2});
  space.write_scene("44.wav", {44100, 1, 0.2});
  const std::string run = "run log-mel -q --set stft.window=400 --set stft.fft=400 --set mel.bands=80 ";
  CHECK(space.succeed(run + "16.wav").err.empty());
  CHECK_CONTAINS(space.succeed(run + "44.wav").err, "stay empty");
}

}  // namespace
}  // namespace sonoflow::testing
