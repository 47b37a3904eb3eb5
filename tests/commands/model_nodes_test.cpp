// Trained models as nodes: the recipes `ensemble` and `distillation`.
#include <boost/json.hpp>

#include "engine/support/text.hpp"
#include "tests/support/small_network.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr synthetic::Format format{8000, 1, 0.5};

const std::string small_classifier = R"([nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio", window = 0.04, hop = 0.02 }
mel = { type = "filterbank", input = "stft", bands = 16 }
decibels = { type = "decibels", input = "mel" }
gain = { type = "random_gain", input = "decibels", range = 1 }
scaled = { type = "normalize", input = "gain" }
conv = { type = "conv_block_2d", input = "scaled", channels = 16 }
pooled = { type = "global_pool", input = "conv" }
logits = { type = "dense", input = "pooled", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
decision = { type = "softmax", input = "logits" }
[train]
epochs = 20
batch = 10
learning_rate = 0.02
)";

void train_first(const Workspace& space) {
  space.write("small.toml", small_classifier);
  synthetic::write_scenes(space / "data", 16, format, 1);
  synthetic::write_scenes(space / "new", 4, format, 2);
  space.succeed("train small.toml data -o first.model");
}

/// By folded label, for one recording.
std::map<std::string, double> scores_of(const Workspace& space, const std::string& model) {
  const std::string row = space.succeed("run " + model + " new/siren/1.wav --format jsonl --all-scores").out;
  const boost::json::value parsed = boost::json::parse(row);
  std::map<std::string, double> scores;
  for (const auto& [label, score] : parsed.at("scores").as_object()) scores[folded(label)] = score.to_number<double>();
  return scores;
}

double accuracy_of(const Workspace& space, const std::string& model) {
  space.succeed("evaluate " + model + " new -o scores");
  return space.json("scores/metrics.json").at("accuracy").to_number<double>();
}

TEST_CASE("the ensemble recipe gives the mean of two models, whatever the order of their labels") {
  const Workspace space;
  train_first(space);
  fs::rename(space / "data/siren", space / "data/Siren");  // which sorts first
  space.succeed("train small.toml data -o second.model --seed 1 --set train.epochs=15");
  const std::string ensemble = "ensemble --set first=first.model --set second=second.model";
  const auto first = scores_of(space, "first.model"), second = scores_of(space, "second.model");
  const auto both = scores_of(space, ensemble);
  REQUIRE(both.size() == synthetic::scene_names.size());
  for (const auto& [label, score] : both)
    CHECK(score == doctest::Approx((first.at(label) + second.at(label)) / 2).epsilon(1e-4));
  CHECK(accuracy_of(space, ensemble) >= 0.8);
  space.succeed("train " + ensemble + " data -o both.model");
  fs::remove(space / "second.model");
  for (const auto& [label, score] : scores_of(space, "both.model")) CHECK(score == doctest::Approx(both.at(label)));

  const auto refusal = [&](const std::string& training) {
    space.succeed("train small.toml data -o second.model --set train.epochs=1 " + training);
    return space.sonoflow("run " + ensemble + " new").err;
  };
  CHECK_CONTAINS(refusal("--set audio.rate=4000"), "trained with rate = 4000, but the model a with 8000");
  CHECK_CONTAINS(refusal("--set audio.clip=0.3"), "--set audio.clip");
  space.succeed("run " + ensemble + " new --set audio.clip=0.5");
  CHECK_CONTAINS(space.sonoflow("check ensemble --set audio.rate=16000").err, "the graph's reader has 16000");
  fs::rename(space / "data/rain", space / "data/hail");
  CHECK_CONTAINS(refusal(""), "must have the same labels");
  CHECK_CONTAINS(space.sonoflow("check ensemble --set first=small.toml").err, "is not a trained model");
}

TEST_CASE("the distillation recipe teaches a student, which then needs no teacher") {
  const Workspace space;
  train_first(space);
  const std::string training = "train distillation --set teacher=first.model --set train.epochs=25 ";
  space.succeed(training + "data -o student.model");
  CHECK_CONTAINS(space.succeed(training + "data -o more.model --init student.model").err, "model's weights\n");
  for (const fs::path& file : fs::recursive_directory_iterator(space / "data")) {
    if (!file.has_extension()) continue;
    space.write(fmt::format("plain/{}{}", file.parent_path().filename().string(), file.filename().string()),
                read_file(file, 1 << 20));
  }
  space.succeed(training + "plain -o unlabelled.model --set labels=none");
  CHECK_CONTAINS(space.sonoflow("train distillation data -o other.model").err, "must have the same labels");

  fs::remove(space / "first.model");
  for (const std::string student : {"student.model", "unlabelled.model"}) {
    CHECK(accuracy_of(space, student) >= 0.8);
    CHECK(space.read(student).find("taught") == std::string::npos);
    space.succeed("check " + student);
  }
  CHECK_CONTAINS(space.succeed("train student.model data -o tuned.model --init student.model --set train.epochs=1").err,
                 "was also trained with imitation");
}

TEST_CASE("a model runs without a plugin that only fed a loss") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, format, 1);
  space.write("small.toml", small_classifier);
  space.write("student.toml", R"(include = "small.toml"
[nodes]
copy = { type = "test_fail_on_silence", input = "decibels" }
taught = { type = "reduce", input = "copy", over = "time" }
guess = { type = "dense", input = ["pooled", "taught"], units = "same" }
imitation = { type = "squared_error", input = ["guess", "renamed"] }
renamed = { type = "flatten", input = "taught" })");
  space.succeed("train student.toml data -o student.model --set train.epochs=1" + with_test_nodes());
  const std::string run = "run student.model data";
  CHECK(space.succeed(run).out == space.succeed(run + with_test_nodes()).out);
}

TEST_CASE("a model with a pretrained cnn works as a node, and still needs those weights") {
  const Workspace space;
  write_small_network(space);
  synthetic::write_scenes(space / "data", 1, {8000, 1, 1}, 1);
  space.write("head.toml", R"(include = "deep-spectrum"
[nodes]
logits = { type = "dense", input = "cnn", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
decision = { type = "softmax", input = "logits" })");
  space.succeed(
      "train head.toml data -o inner --set network=small.toml --set cnn.weights=small.safetensors "
      "--set image.size=50 --set audio.clip=1 --set train.epochs=1");
  space.succeed("train ensemble data -o outer --set first=inner --set second=inner");
  fs::remove(space / "small.toml");
  CHECK(space.succeed("run outer data --tap b.decision --format csv").out == space.succeed("run inner data").out);
  write_small_network(space, 2);
  CHECK_CONTAINS(space.sonoflow("run outer data").err, "SHA-256");
}

TEST_CASE("a head learns on a model's inner node, which stays as it is unless it is thawed") {
  const Workspace space;
  train_first(space);
  space.write("probe.toml", R"([nodes]
audio = { type = "read_audio" }
base = { type = "model", input = "audio", file = "first.model", output = "pooled" }
logits = { type = "dense", input = "base", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
decision = { type = "softmax", input = "logits" }
[train]
epochs = 5)");
  fs::remove_all(space / "new/rain");
  const auto embedding = [&](const std::string& arguments) { return space.succeed("run " + arguments + " new").out; };
  const std::string original = embedding("first.model --tap pooled");
  CHECK(embedding("probe.toml --tap base") == original);
  space.succeed("train probe.toml new -o frozen.model");
  space.succeed("train probe.toml new -o thawed.model --set base.frozen=false");
  CHECK_CONTAINS(space.succeed("crossval probe.toml new -o folds --folds 2").err, "cannot know its recordings");
  CHECK_CONTAINS(space.read("folds/metrics.json"), "cannot know its recordings");
  fs::remove(space / "first.model");
  CHECK(embedding("frozen.model --tap base.pooled") == original);
  CHECK(embedding("thawed.model --tap base.pooled") != original);
}

}  // namespace
}  // namespace sonoflow::testing
