// What the commands make of a data set, and what they say about it.
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/json.hpp>
#include <set>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr synthetic::Format brief{8000, 1, 0.5};
const std::string quick = " --set train.epochs=1";

/// d/0.wav to d/3.wav, of 4 s each, with the same Audacity track.
void write_annotated(const Workspace& space, const std::string& track) {
  for (std::size_t i = 0; i < 4; ++i) {
    space.write_scene(fmt::format("d/{}.wav", i), {8000, 1, 4}, i);
    space.write(fmt::format("d/{}.txt", i), track);
  }
}

TEST_CASE("training says once what it understood, and neither learns from nor scores an unknown sound") {
  const Workspace space;
  write_annotated(space, "0\t1\towl\n1\t2\t\n3\t4.1\twren\n");
  space.write("d/photo.raw", "not audio");
  const std::string said =
      space.succeed("crossval compact-cnn d -o out --folds 2 --set audio.clip=1 --sweep seed=0,1" + quick).err;
  for (const char* part : {"labels = several", "d: 4 tables", "4 files in 2 classes and 4 groups, as 12 windows of 1 s",
                           "classes: owl (4), wren (4), none of them (4)", "1 file(s) are not audio",
                           "4 stretch(es) have no label", "4 stretch(es) run a little past their file"}) {
    CHECK_CONTAINS(said, part);
    CHECK(said.find(part) == said.rfind(part));
  }
  CHECK(space.json("out/seed=0/metrics.json").at("count") == 12);

  write_annotated(space, "0\t2\towl\n2\t4.1\twren\n");
  CHECK_CONTAINS(space.succeed("train compact-cnn d -o model" + quick).err, "labels = one");
}

TEST_CASE("sonoflow's own predictions are labels only once somebody has corrected them") {
  const Workspace space;
  write_annotated(space, "0\t1\towl\n2\t3\twren\n");
  space.write_scene("d/new.wav", {8000, 1, 4}, 4);
  space.succeed("run '" STORED_FILES "/format-1.model' d/new.wav -o d --format audacity");
  const std::string train = "train compact-cnn -o model" + quick;
  const std::string said = space.succeed(train + " d").err;
  CHECK_CONTAINS(said, "4 files in 2 classes");
  CHECK_CONTAINS(said, "1 table(s) are sonoflow's own predictions");
  CHECK_CONTAINS(space.sonoflow(train + " d/new.labels.txt").err, "nobody has corrected them");

  space.write("d/new.labels.txt", "0\t1\tbat\n");
  CHECK_CONTAINS(space.succeed(train + " d").err, "5 files in 3 classes");
}

TEST_CASE("a data set's test part is scored as --test is, and the options reach both") {
  const Workspace space;
  synthetic::write_scenes(space / "d/train", 4, brief, 1);
  synthetic::write_scenes(space / "d/test", 2, brief, 2);
  const std::string crossval = "crossval wavelet-dcnn --folds 2" + quick;
  space.succeed(crossval + " d -o own");
  space.succeed(crossval + " d/train --test d/test -o given");
  for (const std::string name : {"/predictions.csv", "/test/predictions.csv"})
    CHECK(space.read("own" + name) == space.read("given" + name));
  CHECK_CONTAINS(space.read("own/report.html"), "no recording groups are known");

  space.succeed("train wavelet-dcnn d -o model" + quick);
  space.succeed("evaluate model d -o scores");
  CHECK(space.json("scores/metrics.json").at("confusion") == space.json("own/test/metrics.json").at("confusion"));
  CHECK_CONTAINS(space.read("scores/metrics.json"), "the data's test part");

  space.succeed(crossval + " d/train --test d/test --group '^[0-9]' -o grouped");
  CHECK(space.json("grouped/test/metrics.json").at("shared_groups") == 2);
}

TEST_CASE("a recording stays in one fold under another spelling, and as a copy with other times") {
  const Workspace space;
  write_annotated(space, "");
  std::string table = "file,start,end,label\n";
  for (int i = 0; i < 4; ++i) {
    fs::copy_file(space / fmt::format("d/{}.wav", i), space / fmt::format("d/{}-copy.wav", i));
    table += fmt::format("d/{0}.wav,0,1,a\n./d/../d/{0}.wav,1,2,b\nd/{0}-copy.wav,0.1,1,a\n", i);
  }
  space.write("t.csv", table);
  space.succeed("crossval wavelet-dcnn t.csv -o out --folds 4" + quick);
  const std::vector<std::string> lines = lines_of(space.read("out/predictions.csv"));
  REQUIRE(lines.size() == 13);
  std::vector<std::string> cells;
  boost::split(cells, lines[0], boost::is_any_of(","));
  const auto fold = std::ranges::find(cells, "fold") - cells.begin();
  std::set<std::string> pairs;  // of a recording and a fold
  for (const std::string& line : std::span(lines).subspan(1)) {
    boost::split(cells, line, boost::is_any_of(","));
    pairs.insert(cells[0].substr(0, 3) + " in " + cells.at(fold));
  }
  CHECK(pairs.size() == 4);
}

TEST_CASE("the list from --hold-out can be scored and run, for class folders and for events") {
  const Workspace space;
  synthetic::write_scenes(space / "classes", 5, brief, 1);
  fs::rename(space / "classes/rain", space / "classes/rain, \"light\"");
  write_annotated(space, "0\t1\towl\n1\t2\t\n3\t4\twren\n");
  struct Case {
    std::string data, list;
    int examples;
    std::size_t files;
  };
  for (const Case& each : std::vector<Case>{{"classes", "classes/held.txt", 5, 5},
                                            {"classes", "classes/held.txt", 5, 5},
                                            {"classes", "held.csv", 5, 5},
                                            {"d", "events.txt", 3, 1}}) {
    INFO(each.list);
    space.succeed(fmt::format("train compact-cnn {} -o model --hold-out {}{}", each.data, each.list, quick));
    space.succeed("evaluate model -o scores " + each.list);
    CHECK(space.json("scores/metrics.json").at("count") == each.examples);
    CHECK(lines_of(space.succeed("run model --per-file --top 1 --threshold 0 " + each.list).out).size() ==
          1 + each.files);
  }
}

TEST_CASE("train warns of copies, of a class on every example, and of settings that give way on small data") {
  const Workspace space;
  space.write_scene("d/train/owl/a.wav", brief, 0);
  space.write_scene("d/train/wren/b.wav", brief, 1);
  space.write("d/train/wren/a.wav", space.read("d/train/owl/a.wav"));
  space.write("d/test/wren/b.wav", space.read("d/train/wren/b.wav"));
  const std::string settings = " --set train.batch=4 --set train.repeats=2 --set train.min_clips=9";
  const std::string said = space.succeed("train compact-cnn d -o m" + quick + settings).err;
  CHECK_CONTAINS(said, "labels that conflict: d/train/owl/a.wav and d/train/wren/a.wav");
  CHECK_CONTAINS(said, "1 test example(s) have a copy in training");
  CHECK_CONTAINS(said, "train.repeats is 2, but each clip is used 3 times");
  CHECK_CONTAINS(said, "train.batch is 4, but batches have at most 2 clips");

  space.write("t.csv", "file,labels\nd/train/owl/a.wav,owl;bird\nd/train/wren/b.wav,wren;bird\n");
  const std::string plain = space.succeed("train compact-cnn t.csv -o m" + quick).err;
  CHECK_CONTAINS(plain, "1 class(es) are on every example, so their absence cannot be learnt: bird");
  CHECK(plain.find("train.min_") == std::string::npos);
}

}  // namespace
}  // namespace sonoflow::testing
