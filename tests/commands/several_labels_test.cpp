// Sounds that overlap, and labels with times, as a user brings them.
#include <boost/json.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index rate = 8000, seconds = 8;
const std::array<std::size_t, 2> scenes{0, 3};  // birds and siren
const std::string quick = " --set labels=several --set train.epochs=15 --set audio.clip=1";

bool sounds(int file, Index second, std::size_t which) { return ((file + second) >> which & 1) != 0; }

/// Each second has birds, a siren, both or neither, over a faint engine. Calls note(file, second, label).
void write_recordings(const Workspace& space, const std::function<void(int, Index, const char*)>& note) {
  for (int file = 0; file < 6; ++file) {
    std::vector<float> samples = synthetic::make_scene(1, {rate, 1, seconds}, file);
    for (float& sample : samples) sample *= 0.1F;
    for (Index i = 0; i < 2 * seconds; ++i) {
      if (!sounds(file, i / 2, i % 2)) continue;
      const std::vector<float> event = synthetic::make_scene(scenes.at(i % 2), {rate, 1, 1}, file * 100 + i);
      std::ranges::transform(event, std::span(samples).subspan(i / 2 * rate), samples.begin() + i / 2 * rate,
                             std::plus());
      note(file, i / 2, synthetic::scene_names.at(scenes.at(i % 2)));
    }
    synthetic::write_audio(space / fmt::format("data/{}.wav", file), samples, rate, 1, 0x10006);
  }
}

TEST_CASE("a sigmoid learns overlapping sounds alike from a table, from Raven and from Audacity") {
  const Workspace space;
  std::string table = "File;Onset;Offset;Label\n";
  std::map<int, std::string> raven, audacity;
  write_recordings(space, [&](int file, Index second, const char* label) {
    table += fmt::format("data/{}.wav;{},0;{},0;{}\n", file, second, second + 1, label);
    for (const char* view : {"Waveform 1", "Spectrogram 1"})
      raven[file] += fmt::format("1\t{}\t1\t{}\t{}\t{}\r\n", view, second, second + 1, label);
    audacity[file] += fmt::format("{}.000000\t{}.000000\t{}\n\\\t100.0\t900.0\n", second, second + 1, label);
  });
  space.write("events.csv", table);
  CHECK_CONTAINS(space.succeed("crossval compact-cnn events.csv --folds 2 -o table" + quick).out, "mAP");
  const boost::json::value metrics = space.json("table/metrics.json");
  CHECK(metrics.at("count") == 6 * seconds);
  CHECK(metrics.at("map").to_number<double>() > 0.95);
  CHECK(metrics.at("macro_f1").to_number<double>() > 0.85);
  CHECK_CONTAINS(space.read("table/predictions.csv"), R"(,"birds;siren",)");
  CHECK_CONTAINS(space.read("table/report.html"), "average precision");

  for (const auto& [file, rows] : raven)
    space.write(fmt::format("data/{}.Table.1.selections.txt", file),
                "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tSpecies\r\n" + rows);
  space.succeed("crossval compact-cnn data --folds 2 -o raven" + quick);
  for (const auto& [file, rows] : audacity) {
    fs::remove(space / fmt::format("data/{}.Table.1.selections.txt", file));
    space.write(fmt::format("data/{}.txt", file), "\xef\xbb\xbf" + rows);
  }
  space.succeed("crossval compact-cnn data --folds 2 -o audacity" + quick);
  for (const std::string kind : {"raven", "audacity"})
    CHECK(space.read(kind + "/predictions.csv") == space.read("table/predictions.csv"));

  space.succeed("train compact-cnn data -o model" + quick);
  space.succeed("evaluate model data/1.txt -o scores");
  CHECK(space.json("scores/metrics.json").at("micro_f1").to_number<double>() > 0.85);
  const std::string rows = space.succeed("run model data/0.wav").out;
  for (const char* label : {"birds", "siren"}) CHECK_CONTAINS(rows, fmt::format("3.000000,4.000000,{}", label));
  CHECK(rows.find(",0.000000,1.000000,") == std::string::npos);
}

TEST_CASE("a file's labels may be a list or several rows, and times must lie in the file") {
  const Workspace space;
  write_recordings(space, [](int, Index, const char*) {});
  const auto predictions = [&](const std::string& table, const std::string& options) {
    space.write("data/table.csv", table);
    const Outcome outcome =
        space.sonoflow("crossval compact-cnn data/table.csv --folds 2 -o out --set train.epochs=1" + options);
    return outcome.code == 0 ? space.read("out/predictions.csv") : outcome.err;
  };
  const std::string listed = predictions("file,labels\n0.wav,\"a, b\"\n1.wav,\n2.wav,b\n", " --set labels=several");
  CHECK_CONTAINS(listed, R"(,"a;b",)");
  CHECK(predictions("file,label\n0.wav,b\n1.wav,\n2.wav,b\n0.wav,a\n", " --set labels=several") == listed);
  CHECK_CONTAINS(predictions("file,label\n0.wav,b\n0.wav,a\n", " --set labels=one"), "--set labels=several");

  const std::string past = "file,start,end,label\n0.wav,0,1,a\n1.wav,58.5,62.5,b\n";
  CHECK_CONTAINS(predictions(past, ""), "table.csv:3: ends at 62.5 s, but data/1.wav has only 8.000 s");
  CHECK_CONTAINS(predictions(past, " --ignore-times"), "score\ndata/0.wav,");

  space.write("data/0.txt", "Selection\tBegin Time (s)\tEnd Time (s)\tAnnotation\n1\t0.5\t1.25\t\n");
  const Outcome unlabelled = space.sonoflow("train compact-cnn data/0.txt -o model");
  CHECK(unlabelled.code == 1);
  CHECK_CONTAINS(unlabelled.err, "0.txt: has no labels");
}

TEST_CASE("with one label, a stretch gives what a file of only that stretch gives") {
  const Workspace space;
  const std::vector<float> samples = synthetic::make_scene(3, {rate, 1, 3}, 1);
  synthetic::write_audio(space / "long.wav", samples, rate, 1);
  synthetic::write_audio(space / "short.wav", {samples.begin() + 4000, samples.begin() + 6000}, rate, 1);
  synthetic::write_audio(space / "rest.wav", {samples.begin() + 6000, samples.begin() + 20000}, rate, 1);
  space.write(
      "all.csv",
      "file,start,end,label\nlong.wav,0.5,0.75,rain\nshort.wav,,,rain\nlong.wav,0.75,2.5,rain\nrest.wav,,,rain\n");
  space.succeed("evaluate '" STORED_FILES "/format-1.model' all.csv -o out");
  std::vector<std::string> results;
  for (const std::string& row : lines_of(space.read("out/predictions.csv")))
    results.push_back(row.substr(row.find(','), row.find('.', 9) - row.find(',') + 7));
  CHECK((results.at(1) == results.at(2) && results.at(3) == results.at(4) && results[1] != results[3]));
}

TEST_CASE("the bundled model runs by its name" * doctest::skip(real_data().empty())) {
  const Workspace space;
  CHECK_CONTAINS(
      space.succeed(fmt::format("run esc10 '{}/esc10/010 - Fire crackling' --per-file", real_data().string())).out,
      ",Fire crackling,");
}

}  // namespace
}  // namespace sonoflow::testing
