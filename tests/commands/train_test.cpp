// `train`, `crossval` and `evaluate`, as a user calls them.
#include <boost/json.hpp>

#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

double accuracy(const Workspace& space, const std::string& folder) {
  return space.json(folder + "/metrics.json").at("accuracy").to_number<double>();
}

TEST_CASE("wavelet-dcnn learns, and its model labels any audio from elsewhere with the graph gone") {
  const Workspace space, elsewhere;
  synthetic::write_scenes(space / "data", 10, {8000, 1, 0.5}, 1);
  space.write("mine.toml", "include = 'wavelet-dcnn'");
  space.succeed("train mine.toml data -o model --set train.batch=10");
  fs::remove(space / "mine.toml");
  fs::copy_file(space / "model", elsewhere / "model");
  CHECK(elsewhere.read("model").find(space / "") == std::string::npos);

  synthetic::write_scenes(elsewhere / "unseen", 8, {8000, 1, 0.5}, 2);
  elsewhere.succeed("evaluate model unseen -o scores");
  CHECK(accuracy(elsewhere, "scores") >= 0.85);

  elsewhere.write_scene("long.wav", {8000, 2, 1.25}, 3);
  elsewhere.write_scene("short.wav", {16000, 1, 0.3}, 3);
  elsewhere.write_scene("slow.wav", {4000, 1, 0.5}, 3);
  synthetic::write_audio(elsewhere / "silence.wav", std::vector<float>(4000), 8000, 1);
  const Outcome outcome = elsewhere.succeed("run model long.wav short.wav silence.wav slow.wav");
  const std::vector<std::string> rows = lines_of(outcome.out);
  REQUIRE(rows.size() == 7);
  CHECK(rows[0] == "file,start,end,label,score");
  CHECK_CONTAINS(rows[1], "long.wav,0.000000,0.500000,siren,");
  CHECK_CONTAINS(rows[3], "long.wav,0.750000,1.250000,siren,");
  CHECK_CONTAINS(rows[4], "short.wav,0.000000,0.300000,siren,");
  CHECK(std::isfinite(std::stod(rows[5].substr(rows[5].rfind(',') + 1))));
  CHECK_CONTAINS(outcome.err, "4000 Hz, below the 8000 Hz expected");
  CHECK(lines_of(elsewhere.succeed("run model short.wav").out)[1] == rows[4]);

  elsewhere.write_scene("unseen/thunder/a.wav", {});
  CHECK_CONTAINS(elsewhere.sonoflow("evaluate model unseen -o scores").err, "does not know the label \"thunder\"");
}

TEST_CASE("models and results have the same bits on 1, 2, 8 and 64 threads") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 4, {16000, 2, 4}, 1);
  for (const std::string threads : {"1", "2", "8", "64"}) {
    const std::string options =
        fmt::format(" --threads {0} --cache cache{0} --set train.epochs=3 --set train.validation=0.2", threads);
    space.succeed("crossval wavelet-dcnn data --folds 3 -o " + threads + options);
    space.succeed("train wavelet-dcnn data -o " + threads + "/model" + options);
    space.succeed(fmt::format("run 1/model data --format npy -o {0} --threads {0}", threads));
    for (const char* name : {"/model", "/metrics.json", "/predictions.csv", "/rain/2.npy"}) {
      CHECK(space.read(threads + name) == space.read(std::string("1") + name));
    }
  }
}

TEST_CASE("a fold of crossval gives what train and evaluate give on its two parts") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 4, {8000, 1, 1}, 1);
  std::map<std::string, std::string> tables{{"all", "file,label,fold\n"}, {"1", "file,label\n"}, {"2", "file,label\n"}};
  for (const std::string scene : synthetic::scene_names) {
    for (int i = 1; i <= 4; ++i) {
      const std::string row = fmt::format("data/{0}/{1}.wav,=<b>{0}", scene, i), fold = i <= 2 ? "1" : "2";
      tables["all"] += fmt::format("{},{}\n", row, fold);
      tables[fold] += row + '\n';
    }
  }
  for (const auto& [name, text] : tables) space.write(name + ".csv", text);
  const std::string options = " --set train.epochs=4 --seed 3";
  CHECK_CONTAINS(space.succeed("crossval wavelet-dcnn all.csv -o folds" + options).err,
                 R"(file "file", label "label", fold "fold")");
  space.succeed("train wavelet-dcnn 2.csv -o model" + options);
  space.succeed("evaluate model 1.csv -o scores");
  for (std::string row : lines_of(space.read("scores/predictions.csv"))) {
    if (row.starts_with("data/"))
      CHECK_CONTAINS(space.read("folds/predictions.csv"), row.replace(row.find(",,"), 2, ",1,"));
  }
  const boost::json::value metrics = boost::json::parse(space.read("folds/metrics.json"));
  CHECK(metrics.at_pointer("/folds/0/accuracy").to_number<double>() == accuracy(space, "scores"));
  Index diagonal = 0;
  for (std::size_t i = 0; i < 5; ++i) diagonal += metrics.at("confusion").at(i).at(i).as_int64();
  CHECK(double(diagonal) / 20 == accuracy(space, "folds"));
  CHECK_CONTAINS(space.read("folds/predictions.csv"), ",'=<b>birds,");
  CHECK(space.read("folds/report.html").find("<b>") == std::string::npos);
}

TEST_CASE("each choice of filters learns on 48 kHz stereo, from files of mixed kinds") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 4, {48000, 2, 1.5}, 1);
  space.write_scene("data/birds/mono.wav", {44100, 1, 0.4});
  synthetic::write_audio(space / "data/ticking/silence.wav", std::vector<float>(48000), 48000, 1);
  for (const std::string filters : {"original", "tuned", "scratch"}) {
    space.succeed("train wavelet-dcnn data -o model --hold-out unseen.txt --set train.epochs=40 --set filters=" +
                  filters);
    CHECK(lines_of(space.succeed("run model unseen.txt").out).size() == 1 + lines_of(space.read("unseen.txt")).size());
    space.succeed("evaluate model data -o scores");
    CHECK(accuracy(space, "scores") >= 0.8);
  }
}

TEST_CASE("every bundled classifier learns, on half a second of 8 kHz mono and on ten of 48 kHz stereo") {
  const Workspace space;
  write_small_network(space);
  const std::string gru = " --set train.epochs=10 --set train.optimizer=adam --set train.learning_rate=2e-3";
  const std::map<std::string, std::string> shortened{
      {"dcase2017-baseline", "--set train.epochs=6 --set train.validation=0"},
      {"deep-scalogram",
       "--set network=small.toml --set weights=small.safetensors --set spectrogram.image.size=50 "
       "--set bump.image.size=50 --set morse.image.size=50" +
           gru},
      {"functionals-gru", gru},
      {"compact-cnn", "--set train.epochs=12"},
      {"imagenet-transfer", "--set network=small.toml --set cnn.weights=small.safetensors --set image.size=50"},
      {"mel-dcnn", "--set train.epochs=12 --set train.batch=5"},
      {"wavelet-dcnn", "--set train.epochs=20 --set train.batch=5"}};
  for (const auto& [format, count] : {std::pair(synthetic::Format{8000, 1, 0.5}, 10), {{48000, 2, 10}, 4}}) {
    fs::remove_all(space / "data");
    synthetic::write_scenes(space / "data", count, format, 1);
    for (const std::string& line : lines_of(space.succeed("graphs").out)) {
      if (line.starts_with("recipes/")) continue;  // each has a test with data of its own kind
      const std::string graph = line.substr(0, line.find(' '));
      if (space.succeed("check " + graph).out.find("cross_entropy") == std::string::npos) continue;
      INFO(graph, " at ", format.rate);
      space.succeed(fmt::format("crossval {} data -o out --folds 2 --cache-size 0 {}", graph, shortened.at(graph)));
      CHECK(accuracy(space, "out") >= 0.7);
    }
  }
}

TEST_CASE("real recordings: a short cross-validation on ESC-10 is far above chance" *
          doctest::skip(real_data().empty())) {
  const Workspace space;
  const fs::path data = real_data();
  const Outcome outcome = space.succeed(fmt::format(
      "crossval wavelet-dcnn '{}/esc10/index.csv' -o out --set train.epochs=8 --cache-size 0", data.string()));
  CHECK_CONTAINS(outcome.err, "the data's own 5 folds");
  CHECK(accuracy(space, "out") > 0.4);
  CHECK_CONTAINS(space.succeed(fmt::format("run log-mel '{}/scenes' -o mel", data.string())).err,
                 "10 done, 0 failed, 1 skipped");
}

}  // namespace
}  // namespace sonoflow::testing
