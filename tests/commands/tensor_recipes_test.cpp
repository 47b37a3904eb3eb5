// The recipes that are built of tensor nodes, and other graphs of those nodes, as a user trains and runs them.
#include <boost/json.hpp>

#include "engine/support/text.hpp"
#include "tests/commands/tones.hpp"

namespace sonoflow::testing {
namespace {

const std::string log_mel = R"([nodes]
audio = { type = "read_audio", clip = 1 }
stft = { type = "stft", input = "audio", window = 0.04, hop = 0.02 }
mel = { type = "filterbank", input = "stft", bands = 16 }
decibels = { type = "decibels", input = "mel" }
scaled = { type = "normalize", input = "decibels" }
frames = { type = "flatten", input = "scaled" }
)";

double number_at(const Workspace& space, const std::string& file, const char* key) {
  return space.json(file).at(key).to_number<double>();
}

TEST_CASE("check accepts the recipes of tensor nodes") {
  const Workspace space;
  CHECK_CONTAINS(space.succeed("check attention-pooling").out, "attention");
  CHECK_CONTAINS(space.succeed("check regression").out, "[feature 128]");
  CHECK_CONTAINS(space.succeed("check linear-probe").out, "read_npy");
}

TEST_CASE("a softmax or sigmoid of probabilities is warned of") {
  const Workspace space;
  space.write("graph.toml", log_mel + R"(pooled = { type = "mean_pool", input = "frames" }
scores = { type = "dense", input = "pooled", units = "classes" }
loss = { type = "cross_entropy", input = "scores" }
first = { type = "softmax", input = "scores" }
second = { type = "softmax", input = "first" }
)");
  CHECK_CONTAINS(space.succeed("check graph.toml").err, "already holds probability values");
  CHECK_CONTAINS(space.sonoflow("check graph.toml --set second.type=sigmoid").err, "a sigmoid gets [class");
  CHECK(space.succeed("check graph.toml --set first.log=true").err.find("already holds") == std::string::npos);
}

TEST_CASE("attention-pooling learns from the labels of clips when each sound is heard") {
  const Workspace space;
  Random random(1);
  std::string table = "file,label\n";
  for (int i = 0; i < 24; ++i) {
    std::vector<Tone> tones;
    for (const auto& [label, hertz] : {std::pair("low", 500), std::pair("high", 2500)}) {
      if (i % 3 == (hertz == 500 ? 0 : 1)) continue;
      const double start = random.uniform(0, 1.2);
      tones.push_back({start, start + 0.3, double(hertz)});
      table += fmt::format("{}.wav,{}\n", i, label);
    }
    write_tones(space / fmt::format("{}.wav", i), 1.5, tones);
  }
  space.write("clips.csv", table);
  space.succeed("train attention-pooling clips.csv -o model --set train.epochs=20");

  const std::map<std::string, Tone> truth{{"high", {0.2, 0.5, 2500}}, {"low", {1.0, 1.3, 500}}};
  write_tones(space / "both.wav", 1.5, {truth.at("high"), truth.at("low")});
  write_tones(space / "low.wav", 1.5, {truth.at("low")});
  const auto clip = rows_of(space.succeed("run model low.wav").out);
  REQUIRE(clip.size() == 1);
  CHECK(clip[0][3] == "low");

  const auto frames = rows_of(space.succeed("run model both.wav --tap frames --top 2").out);
  for (const auto& [label, tone] : truth) {
    double peak = 0, peak_time = 0, highest_elsewhere = 0;
    for (const std::vector<std::string>& row : frames) {
      if (row[3] != label) continue;
      const double time = (std::stod(row[1]) + std::stod(row[2])) / 2, score = std::stod(row[4]);
      if (score > peak) std::tie(peak, peak_time) = std::pair(score, time);
      if (time < tone.start - 0.2 || time > tone.end + 0.2) highest_elsewhere = std::max(highest_elsewhere, score);
    }
    INFO(label);
    CHECK(peak > 0.9);
    CHECK(peak_time > tone.start);
    CHECK(peak_time < tone.end);
    CHECK(highest_elsewhere < 0.5);
  }
}

TEST_CASE("regression learns the length of a tone") {
  const Workspace space;
  Random random(2);
  std::string table = "file,milliseconds\n";
  for (int i = 0; i < 32; ++i) {
    const double start = random.uniform(0.05, 0.2), length = 0.1 + 0.02 * i;
    write_tones(space / fmt::format("{}.wav", i), 1, {{start, start + length, 1000, random.uniform(0.1, 0.4)}});
    table += fmt::format("{}.wav,{:.0f}\n", i, 1000 * length);
  }
  space.write("lengths.csv", table);
  space.succeed("train regression lengths.csv -o model --set train.epochs=25");
  for (const double length : {0.21, 0.43, 0.65}) {
    write_tones(space / "new.wav", 1, {{0.13, 0.13 + length, 1000, 0.25}});
    CHECK(std::abs(std::stod(rows_of(space.succeed("run model new.wav").out).at(0).at(3)) - 1000 * length) < 50);
  }
}

TEST_CASE("linear-probe finds the few features that tell classes apart, whatever their scale") {
  const Workspace space;
  constexpr int classes = 3, features = 24;
  Random random(3);
  for (int i = 0; i < 90; ++i) {
    std::vector<float> row(features);
    for (int f = 0; f < features; ++f) {
      const double value = random.normal() + (f < 2 * classes && f % classes == i % classes ? 4 : 0);
      row[f] = float(f < 2 * classes ? 5 + 0.01 * value : 100 * value);
    }
    const std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},), }}", features);
    const std::string start = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:117}\n", header);
    space.write(fmt::format("{}/class{}/{}.npy", i < 45 ? "train" : "test", i % classes, i),
                start + std::string(reinterpret_cast<const char*>(row.data()), features * sizeof(float)));
  }
  space.succeed("train linear-probe train -o model");
  space.succeed("evaluate model test -o scores");
  CHECK(number_at(space, "scores/metrics.json", "accuracy") > 0.9);
}

TEST_CASE("frame targets and times stay right through a slice, a pool and a transformer block") {
  const Workspace space;
  space.write("frames.toml", log_mel + R"(late = { type = "slice", input = "frames", start = 10 }
pooled = { type = "pool", input = "late", by = "mean", window = 3, stride = 2 }
norm = { type = "layer_norm", input = "pooled" }
attended = { type = "attention", input = "norm", heads = 2 }
sum = { type = "add", input = ["attended", "pooled"] }
logits = { type = "dense", input = "sum", units = "classes" }
loss = { type = "binary_cross_entropy", input = "logits", target = "frame" }
decision = { type = "sigmoid", input = "logits" }
[train]
epochs = 40
batch = 4
learning_rate = 0.02
)");
  std::string table = "file,start,end,label\n";
  for (int i = 0; i < 12; ++i) {
    const double start = 0.25 + 0.037 * i;
    write_tones(space / fmt::format("{}.wav", i), 1, {{start, start + 0.25, 1000}});
    table += fmt::format("{}.wav,{},{},tone\n", i, start, start + 0.25);
  }
  space.write("events.csv", table);
  space.succeed("train frames.toml events.csv -o model");
  write_tones(space / "new.wav", 1, {{0.5, 0.8, 1000}});
  const auto events = rows_of(space.succeed("run model new.wav --merge").out);
  REQUIRE(events.size() == 1);
  CHECK(std::abs(std::stod(events[0][1]) - 0.5) < 0.06);
  CHECK(std::abs(std::stod(events[0][2]) - 0.8) < 0.06);
}

TEST_CASE("squared_error and kl_divergence compare branches of tensor nodes, and a mean of two softmaxes decides") {
  const Workspace space;
  space.write("two.toml", "output = \"mean\"\n" + log_mel +
                              R"(code = { type = "dense", input = "frames", units = 8, activation = "tanh" }
wide = { type = "dense", input = "code", units = 16 }
named = { type = "reshape", input = "wide", from = "feature", to = "frequency" }
rebuilt = { type = "transpose", input = "named", order = "frequency time" }
rebuilding = { type = "squared_error", input = ["rebuilt", "scaled"] }
typical = { type = "reduce", input = "code" }
teacher = { type = "dense", input = "typical", units = "classes" }
loss = { type = "cross_entropy", input = "teacher" }
highest = { type = "reduce", input = "frames", by = "max" }
student = { type = "dense", input = "highest", units = "classes" }
first = { type = "softmax", input = "teacher" }
second = { type = "softmax", input = "student" }
copying = { type = "kl_divergence", input = ["student", "first"], temperature = 2, weight = 0.2 }
sum = { type = "add", input = ["first", "second"] }
mean = { type = "map", input = "sum", scale = 0.5, quantity = "probability" }
[train]
epochs = 40
batch = 4
learning_rate = 0.02
)");
  for (int i = 0; i < 12; ++i)
    write_tones(space / fmt::format("sounds/{}/{}.wav", i % 2 == 0 ? "low" : "high", i), 1,
                {{0.02 * i, 0.9, i % 2 == 0 ? 500.0 : 2500}});
  space.succeed("train two.toml sounds -o model");
  write_tones(space / "new.wav", 1, {{0.11, 0.85, 500}});
  for (const std::string tap : {"", " --tap second"}) {
    const auto rows = rows_of(space.succeed("run model new.wav --top 1" + tap).out);
    CHECK(rows.at(0).at(3) == "low");
    CHECK(std::stod(rows.at(0).at(4)) > 0.8);
  }
}

}  // namespace
}  // namespace sonoflow::testing
