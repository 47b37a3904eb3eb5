#include "engine/training/trainer.hpp"

#include <set>

#include "engine/data/audit.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string head = R"([nodes]
hidden = { type = "dense", input = "input", units = 8 }
norm = { type = "batch_norm", input = "hidden", relu = true, dropout = 0.1 }
logits = { type = "dense", input = "norm", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
posteriors = { type = "softmax", input = "logits" }
)";

const std::string classifier = R"(output = "a"
[nodes]
audio = { type = "read_audio", channels = "auto" }
stft = { type = "stft", input = "audio" }
mel = { type = "filterbank", input = "stft", bands = 8 }
log = { type = "log", input = "mel" }
scaled = { type = "normalize", input = "log" }
flat = { type = "flatten", input = "scaled" }
a = { type = "graph", file = "head.toml", input = "flat" }
[train]
epochs = 4
batch = 6
learning_rate = 0.02
)";

using Tensors = std::map<std::string, Doubles>;

struct Fixture {
  Workspace space;
  Index memory = 1 << 30;
  std::uintmax_t cache_size = 0;
  bool watches = false;
  History history;

  Fixture() {
    space.write("head.toml", head);
    synthetic::write_scenes(space / "data", 4, {8000, 1, 0.2}, 1);
  }

  ClipSet clip_set(const std::vector<std::string>& assignments = {}) const {
    const Graph graph = space.graph(classifier, assignments);
    const Reader reader(graph.nodes[0]);
    const Dataset dataset = load_dataset(space / "data", reader);
    return {graph, dataset, probe_all(dataset, reader)};
  }

  /// On all rows but the last.
  Tensors train(const std::vector<std::string>& assignments = {}, std::uint64_t seed = 0) {
    ClipSet data = clip_set(assignments);
    Rows rows = data.dataset.development_rows();
    rows.pop_back();
    const Split split{"", rows, watches ? Rows{0, 19} : Rows()};
    const Slot output = data.network.slot(data.graph.find("a", ""));
    const TrainingResult result =
        Trainer(data, {output}, {seed, nullptr, space / "cache", cache_size, memory}).train({split})[0];
    history = result.history;
    Tensors tensors;
    for (const auto& [name, tensor] : make_model(data.network, result.weights, {}).tensors) {
      tensors[name] = to_doubles(tensor.values.get(), checked_size(tensor.shape));
    }
    return tensors;
  }
};

TEST_CASE("training lowers the loss, and depends on the seed") {
  Fixture fixture;
  const Tensors weights = fixture.train({"train.epochs=15"});
  CHECK(fixture.history.back().loss < fixture.history.front().loss / 2);
  CHECK(fixture.train({"train.epochs=15"}, 1) != weights);
}

TEST_CASE("weights are the same whether features come from memory, the cache or the files") {
  Fixture fixture;
  const Tensors weights = fixture.train();
  for (const auto& [memory, cache_size] : {std::pair(0, 0), {0, 1 << 20}, {0, 1 << 20}, {2000, 3000}}) {
    fixture.memory = memory;
    fixture.cache_size = cache_size;
    CHECK(fixture.train() == weights);
  }
  CHECK(fs::exists(fixture.space / "cache"));
}

TEST_CASE("a changed file or setting never meets a stale cache entry") {
  Fixture fixture;
  const auto both_ways = [&](const std::vector<std::string>& assignments) {
    fixture.cache_size = 0;
    const Tensors expected = fixture.train(assignments);
    fixture.cache_size = 1 << 20;
    CHECK(fixture.train(assignments) == expected);
  };
  both_ways({});
  both_ways({"stft.taper=hamming"});
  const auto modified = fs::last_write_time(fixture.space / "data/birds/1.wav");
  fs::last_write_time(fixture.space.write_scene("data/birds/1.wav", {8000, 1, 0.2}, 3), modified);
  both_ways({});
}

TEST_CASE("a held-out file has no effect on fitted statistics or weights") {
  Fixture fixture;
  const Tensors weights = fixture.train({"train.validation=0.2"});
  fixture.space.write_scene("data/ticking/4.wav", {8000, 1, 0.2}, 1);
  CHECK(fixture.train({"train.validation=0.2"}) == weights);
}

TEST_CASE("watching held-out accuracy changes no weight") {
  Fixture fixture;
  for (const char* setting : {"train.calibration_batches=0", "train.validation=0.2"}) {
    fixture.watches = false;
    const Tensors weights = fixture.train({setting});
    CHECK(!fixture.history[0].held_out_accuracy);
    fixture.watches = true;
    CHECK(fixture.train({setting}) == weights);
    CHECK(fixture.history[0].held_out_accuracy);
  }
}

TEST_CASE("balanced class weights give each class the same total, and reach the loss") {
  Fixture fixture;
  const ClipSet clip_set = fixture.clip_set();
  const std::vector<int> clips{0, 1, 2, 4};
  const Doubles targets = to_doubles(clip_set.targets(clips, clip_set.balancing_weights(clips)).clip);
  CHECK(targets[0] == doctest::Approx(2.0 / 3));
  CHECK(targets[3 * 5 + 1] == 2);
  CHECK(fixture.train({"train.class_weights=balanced"}) != fixture.train());
}

TEST_CASE("a random node may draw a few frames in training, and give all of them otherwise") {
  const Fixture fixture;
  const ClipSet clip_set =
      fixture.clip_set({"drawn={type='stack_frames', input='flat', reach=1, draw=4}", "a.input=drawn"});
  const Slot flat{clip_set.graph.find("flat", "").node}, drawn{clip_set.graph.find("drawn", "").node};
  const Network training = clip_set.network.for_training(NodeSet(clip_set.graph.size()));
  CHECK(message(clip_set.network.spec(drawn)) == "[time 11, feature 24]");
  CHECK(message(training.spec(drawn)) == "[time 4, feature 24]");

  const Batch frames(training.spec(flat), 0, 50);
  for (Index i = 0; i < frames.size(); ++i) frames.all()[i] = float(i / 8 % 11);  // NOLINT(bugprone-integer-division)
  NodeCall call{training[drawn.node].instance.get(), &training[drawn.node], {frames}};
  call.training = true;
  call.random_key = 3;
  call.forward(0);
  std::set<float> centres;
  for (Index row = 0; row < call.outputs[0].size(); row += 24) {
    const float* values = &call.outputs[0].all()[row];
    CHECK((values[0] == std::max(values[8] - 1, 0.0F) && values[23] == std::min(values[8] + 1, 10.0F)));
    centres.insert(values[8]);
  }
  CHECK(centres.size() == 11);
}

TEST_CASE("a branch ends as it would alone") {
  Fixture fixture;
  std::vector<std::string> settings{"train.clip_norm=0.1", "train.schedule=plateau", "train.patience=1",
                                    "train.epochs=20"};
  const Tensors alone = fixture.train(settings);
  settings.emplace_back("b={type='graph', file='" + fixture.space / "head.toml" + "', input='flat'}");
  const Tensors together = fixture.train(settings);
  for (const auto& [name, values] : alone) CHECK(together.at(name) == values);
  CHECK(together.at("b.hidden.weights") != together.at("a.hidden.weights"));
}

TEST_CASE("a frozen node keeps its weights until a stage frees it") {
  Fixture fixture;
  const Tensors start = fixture.train({"mel.weights=tuned", "train.learning_rate=0"});
  std::vector<std::string> settings{"mel.weights=tuned", "train.stages.first.frozen=['mel', 'a.norm']"};
  const Tensors first = fixture.train(settings);
  CHECK(first.at("mel.weights") == start.at("mel.weights"));
  CHECK(first.at("a.norm.mean") == Doubles(8, 0));
  CHECK(first.at("a.hidden.weights") != start.at("a.hidden.weights"));

  settings.emplace_back("train.stages.second={frozen='a', epochs_scale=0.5}");
  const Tensors second = fixture.train(settings);
  CHECK(fixture.history.size() == 6);
  CHECK(second.at("mel.weights") != start.at("mel.weights"));
  CHECK(std::ranges::min(second.at("mel.weights")) >= 0);
  CHECK(second.at("a.hidden.weights") == first.at("a.hidden.weights"));
}

TEST_CASE("a node is bound to its weights wherever they are final, and nowhere else") {
  Fixture fixture;
  fixture.watches = true;
  // One is in the frozen front, one is frozen after a random node, and one learns.
  const Tensors weights = fixture.train({"front={type='test_bound_offset', strict=true, input='log'}",
                                         "scaled.input=front", "drop={type='dropout', input='flat'}",
                                         "fixed={type='test_bound_offset', strict=true, input='drop'}",
                                         "free={type='test_bound_offset', strict=true, input='fixed'}", "a.input=free",
                                         "train.frozen=['front', 'fixed']", "train.validation=0.2"});
  CHECK(weights.at("fixed.offset") == Doubles{1});
  CHECK(weights.at("free.offset") != Doubles{1});
}

TEST_CASE("calibration takes dropout's noise out of batch norm's statistics") {
  Fixture fixture;
  const auto variances = [&](const std::string& rate, const std::string& batches) {
    return fixture
        .train({"drop={type='dropout', input='flat'}", "drop.rate=" + rate, "a.input=drop", "train.learning_rate=0",
                "train.calibration_batches=" + batches})
        .at("a.norm.variance");
  };
  CHECK(variances("0.5", "20") == variances("0", "20"));
  CHECK(variances("0.5", "0") != variances("0", "0"));
}

TEST_CASE("early stopping ends with the weights of the best epoch") {
  Fixture fixture;
  std::vector<std::string> settings{"train.schedule=constant", "train.validation=0.25", "train.patience=2",
                                    "train.learning_rate=0.3", "train.epochs=200"};
  const Tensors stopped = fixture.train(settings);
  const Index best = std::ranges::min_element(fixture.history, {}, &EpochRecord::validation_loss)->epoch;
  CHECK(std::ssize(fixture.history) == best + 2);
  settings.push_back(fmt::format("train.epochs={}", best));
  CHECK(fixture.train(settings) == stopped);
  settings.insert(settings.end(), {"train.epochs=200", "train.keep=last"});
  CHECK(fixture.train(settings) != stopped);
  settings.push_back(fmt::format("train.min_epochs={}", best + 5));
  fixture.train(settings);
  CHECK(std::ssize(fixture.history) >= best + 7);
}

TEST_CASE("auto settles on the commonest rate and channels, and a length that holds most files") {
  const Fixture fixture;
  fixture.space.write_scene("data/rain/odd.wav", {16000, 2, 3});
  fixture.space.write_scene("data/rain/short.wav", {8000, 1, 0.05});
  const ClipSet clip_set = fixture.clip_set();
  CHECK(message(clip_set.network.spec({})) == "[channel 1, time 1600]");
  CHECK(clip_set.clips.size() == 21 + 15);
  CHECK_FAILS(fixture.clip_set({"audio.channels=keep"}), "set the reader's channels to a number");
}

TEST_CASE("what cannot be trained is refused with the cause") {
  Fixture fixture;
  CHECK_FAILS(fixture.train({"a.loss.type=identity"}), "has no loss node");
  CHECK_FAILS(fixture.train({"train.frozen=a"}), "no stage trains any weights");
  CHECK_FAILS(fixture.train({"audio.clip=file"}), "training needs clips of one length");
  CHECK_FAILS(fixture.train({"mel.weights=tuned", "log.type=test_fail_on_silence"}),
              "node log (test_fail_on_silence) has no gradient");
  CHECK_FAILS(fixture.train({"spare={type='dense', input='flat'}"}),
              "node spare (dense) has weights, but leads to no loss");
  CHECK_FAILS(
      fixture.train({"train.learning_rate=1e30"}),
      "is not finite (try a lower train.learning_rate), in stage train, epoch 1, batch 2 of 4, which holds:\n  /");
  fixture.space.write("data/rain/broken.wav", "RIFF");
  CHECK_FAILS(fixture.train(), "broken.wav: cannot be read as audio");
}

}  // namespace
}  // namespace sonoflow::testing
