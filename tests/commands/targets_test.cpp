// Training on frames, on numbers and on nothing but the audio, as a user does.
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/json.hpp>
#include <numbers>
#include <sonoflow/random.hpp>

#include "engine/support/text.hpp"
#include "tests/commands/tones.hpp"

namespace sonoflow::testing {
namespace {

const std::string features = R"([nodes]
audio = { type = "read_audio", clip = 1 }
stft = { type = "stft", input = "audio", window = 0.04, hop = 0.02 }
mel = { type = "filterbank", input = "stft", bands = 16 }
decibels = { type = "decibels", input = "mel" }
)";

TEST_CASE("a graph learns where in a clip an event lies, through a crop, mixup and a stride") {
  const Workspace space;
  space.write("frames.toml", features + R"(crop = { type = "random_crop", input = "decibels", length = 0.7 }
scaled = { type = "normalize", input = "crop" }
mixed = { type = "mixup", input = "scaled", alpha = 0.1 }
conv = { type = "conv_block_2d", input = "mixed", channels = 16 }
frames = { type = "flatten", input = "conv" }
logits = { type = "dense", input = "frames", units = "classes" }
loss = { type = "binary_cross_entropy", input = "logits", target = "frame" }
decision = { type = "sigmoid", input = "logits" }
[train]
epochs = 30
batch = 8
learning_rate = 0.02
)");
  // Every window has both sounds, so only their times tell them apart. A third of the low ones have no label.
  std::string table = "file,start,end,label\n";
  Random random(1);
  for (int file = 0; file < 4; ++file) {
    std::vector<Tone> tones;
    for (int second = 0; second < 6; ++second) {
      const double low = second + random.uniform(0.02, 0.2), high = second + random.uniform(0.55, 0.7);
      tones.insert(tones.end(), {{low, low + 0.25, 500}, {high, high + 0.25, 2500}});
      table += fmt::format("{0}.wav,{1},{2},{3}\n{0}.wav,{4},{5},high\n", file, low, low + 0.25,
                           second % 3 == 0 ? "" : "low", high, high + 0.25);
    }
    write_tones(space / fmt::format("{}.wav", file), 6, tones);
  }
  space.write("events.csv", table);
  const std::map<std::string, Tone> truth{{"high", {0.2, 0.5, 2500}}, {"low", {1.4, 1.8, 500}}};
  write_tones(space / "new.wav", 2, {truth.at("high"), truth.at("low")});

  CHECK_CONTAINS(space.succeed("train frames.toml events.csv -o model").err, "as 24 windows");
  CHECK(rows_of(space.succeed("run model new.wav --top 1").out).size() >= 48);  // frames of 40 ms
  const auto events = rows_of(space.succeed("run model new.wav --merge").out);
  REQUIRE(events.size() == 2);
  for (const std::vector<std::string>& event : events) {
    CHECK(std::abs(std::stod(event[1]) - truth.at(event[3]).start) < 0.06);
    CHECK(std::abs(std::stod(event[2]) - truth.at(event[3]).end) < 0.06);
  }

  // Windows with an unknown sound are not scored.
  space.succeed("crossval frames.toml events.csv --folds 2 -o results --set train.epochs=1");
  CHECK(space.json("results/metrics.json").at("count") == 16);

  // With one label, unmarked time is unknown, and each frame gets its best label.
  space.succeed(
      "train frames.toml events.csv -o one.model --set loss.type=cross_entropy --set loss.target=frame "
      "--set decision.type=softmax");
  for (const std::vector<std::string>& row : rows_of(space.succeed("run one.model new.wav").out)) {
    const Tone& other = truth.at(row[3] == "low" ? "high" : "low");
    CHECK((std::stod(row[1]) < other.start || std::stod(row[2]) > other.end));
  }
}

TEST_CASE("a window is scored by the events that its frames were taught") {
  const Workspace space;
  space.write("frames.toml", features + R"(frames = { type = "flatten", input = "decibels" }
logits = { type = "dense", input = "frames", units = "classes" }
loss = { type = "binary_cross_entropy", input = "logits", target = "frame" }
decision = { type = "sigmoid", input = "logits" }
[train]
epochs = 1
)");
  write_tones(space / "a.wav", 3, {{0.9, 1.5, 500}});
  space.write("events.csv", "file,start,end,label\na.wav,0.9,1.5,low\n");
  space.succeed("train frames.toml events.csv -o model");
  space.succeed("evaluate model events.csv -o scores");
  std::vector<std::string> labels;
  for (const auto& row : rows_of(space.read("scores/predictions.csv"))) labels.push_back(row[2]);
  CHECK(labels == std::vector<std::string>{"low", "low", ""});
}

TEST_CASE("a regression refuses another unit, numbers that floats cannot tell apart, and a missing file by name") {
  const Workspace space;
  std::string metres = "file,distance\n", kilometres = metres, stamps = metres, bare = metres;
  for (int i = 0; i < 6; ++i) {
    write_tones(space / fmt::format("d/{}.wav", i), 0.2, {{0, 0.2, 1000, 0.1 + 0.1 * i}});
    metres += fmt::format("d/{}.wav,{} m\n", i, 110 * (i + 1));
    kilometres += fmt::format("d/{}.wav,0.{} km\n", i, 11 * (i + 1));
    stamps += fmt::format("d/{}.wav,{}\n", i, 1'700'000'000 + 30 * i);
    bare += fmt::format("d/{}.wav,{}\n", i, 110 * (i + 1));
  }
  const auto train = [&](const std::string& table) {
    space.write("train.csv", table);
    return space.sonoflow("train compact-cnn train.csv -o model --set train.epochs=1");
  };
  CHECK_CONTAINS(train(stamps).err, "subtract 1700000000 from each");
  CHECK_CONTAINS(train(metres + "d/9.wav,5 m\n").err, "1 of 7 files cannot be read");
  REQUIRE(train(metres).code == 0);
  space.write("km.csv", kilometres);
  space.write("bare.csv", bare);
  CHECK_CONTAINS(space.sonoflow("evaluate model km.csv -o scores").err,
                 "has a value in m, but this data has a value in km");
  space.succeed("evaluate model bare.csv -o scores");
}

/// Tones whose level in decibels, times `scale`, is the number to learn.
void write_levels(const Workspace& space, const std::string& name, int count, double scale) {
  std::string table = "file;level\n";
  for (int i = 0; i < count; ++i) {
    const double decibels = -35 + 30 * (i + 0.37) / count;
    const std::string file = fmt::format("{}/{}.wav", name, i);
    write_tones(space / file, 0.2, {{0, 0.2, 1000, std::pow(10, decibels / 20)}});
    table += boost::replace_all_copy(fmt::format("{:.8f}\n", decibels * scale), ".", ",").insert(0, file + ';');
  }
  space.write(name + ".csv", table);
}

const std::string quick = " --set train.epochs=10";

TEST_CASE("a column of numbers trains a regression in its own unit, whatever its scale") {
  const Workspace space;
  write_tones(space / "new.wav", 0.2, {{0, 0.2, 1000, 0.1}});
  for (const double scale : {1e-4, -1e3}) {
    const std::string name = scale > 0 ? "small" : "large";
    write_levels(space, name, 24, scale);
    CHECK_CONTAINS(space.succeed(fmt::format("train compact-cnn {0}.csv -o {0}.model{1}", name, quick)).err,
                   "labels = numbers");
    const std::string table = space.succeed("run " + name + ".model new.wav").out;
    CHECK(table.starts_with("file,start,end,value\n"));
    CHECK(std::abs(std::stod(rows_of(table)[0][3]) / scale + 20) < 2);
  }
  CHECK_CONTAINS(space.succeed("run large.model new.wav --format jsonl").out, R"(,"value":)");
  CHECK_CONTAINS(space.sonoflow("run large.model new.wav --top 2").err, "need a model's scores");
  CHECK_CONTAINS(space.sonoflow("train mel-dcnn large.csv -o refused").err, "--set labels=numbers");
  CHECK_CONTAINS(space.succeed("train compact-cnn large.csv -o tuned --init small.model" + quick).err,
                 "afresh in decision, loss");
}

TEST_CASE("a regression's reports agree with its predictions, and crossval's with those of evaluate") {
  const Workspace space;
  write_levels(space, "levels", 24, 1);
  write_levels(space, "other", 7, 1);
  CHECK_CONTAINS(space.succeed("crossval compact-cnn levels.csv --folds 2 --test other.csv -o results" + quick).out,
                 "test RMSE");
  double absolute = 0, squared = 0;
  for (const std::vector<std::string>& row : rows_of(space.read("results/predictions.csv"))) {
    absolute += std::abs(std::stod(row[3]) - std::stod(row[2])) / 24;
    squared += std::pow(std::stod(row[3]) - std::stod(row[2]), 2) / 24;
  }
  const boost::json::value metrics = space.json("results/metrics.json");
  CHECK(metrics.at("mae").to_number<double>() == doctest::Approx(absolute));
  CHECK(metrics.at("rmse").to_number<double>() == doctest::Approx(std::sqrt(squared)));
  CHECK(metrics.at("constant_mae").to_number<double>() == doctest::Approx(7.5));
  CHECK(metrics.at("correlation").to_number<double>() > 0.95);
  CHECK(metrics.at("headline").at("beats_constant") == true);
  CHECK_CONTAINS(space.read("results/report.html"), "Held-out MAE");

  space.succeed("train compact-cnn levels.csv -o model --hold-out held.csv" + quick);
  space.succeed("evaluate model held.csv -o scores");
  CHECK(space.json("scores/metrics.json").at("count").to_number<int>() > 3);
  space.succeed("train compact-cnn levels.csv -o whole.model" + quick);
  space.succeed("evaluate whole.model other.csv -o tested");
  CHECK(space.json("tested/metrics.json").at("mae") == space.json("results/test/metrics.json").at("mae"));

  space.succeed("crossval compact-cnn levels.csv --folds 2 -o sweep --sweep train.learning_rate=0,0.003" + quick);
  CHECK(space.read("sweep/comparison.csv").starts_with("train.learning_rate,seeds,mae,deviation,rmse,correlation,p,"));
  const auto points = rows_of(space.read("sweep/comparison.csv"));
  CHECK(std::stod(points[1][2]) == doctest::Approx(absolute));
  CHECK((std::stod(points[0][6]) < 0.01 && points[1][6].empty()));
}

TEST_CASE("an autoencoder trains on a plain folder, and its model runs") {
  const Workspace space;
  space.write("autoencoder.toml", features + R"(scaled = { type = "normalize", input = "decibels" }
frames = { type = "flatten", input = "scaled" }
code = { type = "dense", input = "frames", units = 8 }
rebuilt = { type = "dense", input = "code", units = 16 }
loss = { type = "squared_error", input = ["rebuilt", "frames"] }
[train]
epochs = 60
learning_rate = 0.05
validation = 0.2
)");
  for (int i = 0; i < 10; ++i) space.write_scene(fmt::format("sounds/{}.wav", i), {8000, 1, 1 + 0.1 * i}, i % 5);
  space.write("sounds/notes.pdf", "%PDF");
  CHECK_CONTAINS(space.succeed("train autoencoder.toml sounds -o model").err, "10 files");
  const auto rebuilt = rows_of(space.succeed("run model sounds/0.wav").out);
  const auto given = rows_of(space.succeed("run model sounds/0.wav --tap frames").out);
  REQUIRE(rebuilt.size() == given.size());
  double error = 0, energy = 0;
  for (std::size_t row = 0; row < given.size(); ++row) {
    for (std::size_t i = 3; i < given[row].size(); ++i) {
      error += std::pow(std::stod(rebuilt[row].at(i)) - std::stod(given[row][i]), 2);
      energy += std::pow(std::stod(given[row][i]), 2);
    }
  }
  CHECK(error < energy / 3);
  for (const char* command : {"crossval autoencoder.toml", "evaluate model"})
    CHECK_CONTAINS(space.sonoflow(command + std::string(" sounds -o results")).err, "nothing to score");
}

}  // namespace
}  // namespace sonoflow::testing
