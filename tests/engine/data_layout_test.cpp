// Where a data set's labels, times and parts are found. Loading opens no audio, so the recordings here are empty.
#include "engine/data/dataset.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string raven_header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t";

class Data : public Workspace {
 public:
  /// `recordings` has spaces between the names.
  explicit Data(const char* recordings) {
    for (const std::string& name : words_of(recordings)) write(name, "");
  }

  Dataset load(const std::string& name, const DataOptions& options = {},
               TargetKind targets = TargetKind::one_label) const {
    DataRequest request = options;
    request.targets = targets;
    return load_for(name, request);
  }

  Dataset load_for(const std::string& name, const DataRequest& request) const {
    return load_dataset(*this / name, Reader(make_node("read_audio", "")), request);
  }

  /// Such as "a.wav 1-2 owl+wren, b.wav ?, test c.wav owl", where ? is unknown.
  std::string rows(const std::string& name, const DataOptions& options = {},
                   TargetKind targets = TargetKind::one_label) const {
    return rows_of(load(name, options, targets));
  }

  std::string rows_of(const Dataset& dataset) const {
    std::vector<std::string> lines;
    for (const Example& example : dataset.examples) {
      const bool is_test = std::ssize(lines) >= std::ssize(dataset.examples) - dataset.test_count;
      std::string& line = lines.emplace_back(is_test ? "test " : "");
      line += fs::path(example.path).lexically_normal().lexically_relative(*this / "").string();
      if (example.span) line += fmt::format(" {:g}-{:g}", example.span->start, example.span->end);
      std::vector<std::string> labels;
      for (const int label : example.labels) labels.push_back(dataset.labels[label]);
      line += example.is_unknown ? " ?" : fmt::format(" {}", fmt::join(labels, "+"));
    }
    return fmt::to_string(fmt::join(lines, ", "));
  }

  std::string doubts(const std::string& name) const {
    return fmt::to_string(fmt::join(load(name).findings.doubts.lines(), "\n"));
  }
};

TEST_CASE("annotation tables are found at any depth, under the names that their programs give them") {
  const Data data("d/north/may/a.wav d/north/b.wav d/south/a.wav d/south/c.flac d/south/unheard.wav");
  data.write("d/north/may/a.Table.1.selections.txt", raven_header + "Species\n1\tWaveform 1\t1\t1\t2\towl\n");
  data.write("d/north/b.labels.txt", "0,5\t1,5\twren\r2\t3\t\r");
  data.write("d/south/a.BirdNET.results.csv",
             "Start (s),End (s),Scientific name,Common name,Confidence\n3.0,6.0,Pica pica,magpie,0.9\n");
  data.write("d/south/c.flac.txt", "");
  CHECK(data.rows("d") ==
        "d/north/b.wav 0.5-1.5 wren, d/north/b.wav 2-3 ?, d/north/may/a.wav 1-2 owl, d/south/a.wav 3-6 magpie, "
        "d/south/c.flac ");
  CHECK_CONTAINS(data.doubts("d"), "1 recording(s) are in no table");
  CHECK(data.load("d").files_read.size() == 4);
  CHECK(data.rows("d", {.table_pattern = "selections"}) == "d/north/may/a.wav 1-2 owl");
  CHECK(data.load("d", {.class_level = 1}).labels == words_of("north south"));

  data.write("d/north/b.txt", "0\t1\towl\n");
  CHECK_FAILS(data.load("d"), "one may be predictions or out of date");
}

TEST_CASE("annotations that cannot be read are refused, rather than the folders becoming the classes") {
  for (const char* name : {"d/north/a.TextGrid", "d/labels.xlsx", "d/north/a.txt"}) {
    const Data data("d/north/a.wav d/south/b.wav");
    data.write(name, "0.5 1.5 owl\n");
    CHECK_FAILS(data.load("d"), name);
    CHECK(data.rows("d", {.class_level = 1}) == "d/north/a.wav north, d/south/b.wav south");
  }
}

TEST_CASE("Raven's paths tell recordings of one name apart, and its quotes are ordinary characters") {
  const Data data("d/north/0500.wav d/south/0500.wav");
  data.write("d/all.txt", raven_header +
                              "Begin Path\tFile Offset (s)\tAnnotation\tNotes\n"
                              "1\tS\t1\t1\t2\tC:\\field\\north\\0500.wav\t1\towl\t\"\n"
                              "2\tS\t1\t61\t63\tC:\\field\\south\\0500.wav\t1\tbat\t\n"
                              "3\tS\t1\t64\t65\tC:\\field\\south\\0500.wav\t4\twren\t\"\n");
  CHECK(data.rows("d/all.txt") == "d/north/0500.wav 1-2 owl, d/south/0500.wav 1-3 bat, d/south/0500.wav 4-5 wren");
}

TEST_CASE("tables may lie apart from their audio, and leave out its extension") {
  const Data data("d/sound/100.wav d/sound/101.flac");
  data.write("d/annotations/100.txt", "1\t2\towl\n");
  for (const char* name : {"d", "d/annotations", "d/annotations/100.txt"})
    CHECK(data.rows(name) == "d/sound/100.wav 1-2 owl");
  data.write("lists/t.csv", "fname,labels\n100,owl\n101,wren\n");
  CHECK(data.rows("lists/t.csv", {.audio_folder = data / "d/sound"}) == "d/sound/100.wav owl, d/sound/101.flac wren");
  data.write("d/other/100.wav", "");
  CHECK_FAILS(data.load("lists/t.csv", {.audio_folder = data / "d"}), "\"100\" fits both");
}

TEST_CASE("times are read under their usual headings, in their units") {
  const Data data("a.wav");
  for (const char* columns : {"begin_time,end_time\na.wav,owl,3,4.5", "onset_s,offset_s\na.wav,owl,3,4.5",
                              "Start Time (s),End Time (s)\na.wav,owl,0:03,0:00:04.5", "t_min,t_max\na.wav,owl,3,4.5",
                              "start_ms,end_ms\na.wav,owl,3000,4500", "offset,duration\na.wav,owl,3,1.5"}) {
    data.write("t.csv", std::string("file,label,") + columns);
    CHECK(data.rows("t.csv") == "a.wav 3-4.5 owl");
    CHECK(data.rows("t.csv", {.ignore_times = true}) == "a.wav owl");
  }
  data.write("t.csv", "file,label,von,bis,channel\na.wav,owl,3000,4500,2\na.wav,bat,0,1000,1\n");
  CHECK_FAILS(data.load("t.csv", {.ignored_columns = {"channel", "von"}, .time_unit = "ms"}), "has no times");
  CHECK(data.rows("t.csv", {.start_column = "von", .end_column = "bis", .time_unit = "ms", .channel = "2"}) ==
        "a.wav 3-4.5 owl, a.wav 0-1 ?");
}

TEST_CASE("several labels may be a list in any usual notation, or a column for each class") {
  const Data data("a.wav b.wav c.wav");
  for (const char* text : {"file,labels\na.wav,\"['owl', 'bat']\"\nb.wav,['owl']\nc.wav,[]\n",
                           "file\tlabel\na.wav\t[\"owl\", \"bat\"]\nb.wav\towl\nc.wav\t[]\n",
                           "file,label\na.wav,owl|bat\nb.wav,owl\nc.wav,\n",
                           "file,primary_label,secondary_labels\na.wav,owl,['bat']\nb.wav,owl,[]\nc.wav,[],[]\n",
                           "file,owl,bat\na.wav,1,1\nb.wav,1,0\nc.wav,0,0\n"}) {
    data.write("t.csv", text);
    CHECK(data.rows("t.csv", {}, TargetKind::several_labels) == "a.wav bat+owl, b.wav owl, c.wav ");
    CHECK_FAILS(data.load("t.csv"), "--set labels=several");
  }
  data.write("t.csv", "file,label,category\na.wav,\"Owl, Barn\",bird\nb.wav,,\nc.wav,Wren,bird\n");
  CHECK(data.rows("t.csv") == "a.wav Owl, Barn, c.wav Wren");
  CHECK_CONTAINS(data.doubts("t.csv"), "1 file(s) have no label");
  CHECK_CONTAINS(data.doubts("t.csv"), "are not used: category");
}

TEST_CASE("train and test folders, a split column and a list of test files all divide the data") {
  const Data data("d/train/owl/a.wav d/train/bat/b.wav d/test/owl/c.wav");
  const std::string training = "d/train/bat/b.wav bat, d/train/owl/a.wav owl";
  CHECK(data.rows("d") == training + ", test d/test/owl/c.wav owl");
  DataRequest for_evaluation, beside_test_set;
  for_evaluation.purpose = Purpose::evaluation;
  beside_test_set.has_test_set = true;
  CHECK(data.rows_of(data.load_for("d", for_evaluation)) == "d/test/owl/c.wav owl");
  CHECK(data.rows("d", {.split = "train"}) == training);
  CHECK(data.rows_of(data.load_for("d", beside_test_set)) == training);
  CHECK(data.rows("d", {.split = "all"}) == "d/test/owl/c.wav owl, " + training);
  CHECK_FAILS(data.load("d", {.split = "validation"}), "has no such part");

  const Data flat("d/owl/a.wav d/owl/c.wav d/train/b.wav");
  const std::string divided = "d/owl/a.wav owl, d/train/b.wav train, test d/owl/c.wav owl";
  flat.write("t.csv", "file,label,split\nd/owl/c.wav,owl,Test\nd/owl/a.wav,owl,train\nd/train/b.wav,train,val\n");
  CHECK(flat.rows("t.csv") == divided);
  CHECK(flat.load("t.csv").folds.at(0).held_out == Rows{1});
  flat.write("d/testing_list.txt", "owl/c.wav\n");
  CHECK(flat.rows("d") == divided);
}

TEST_CASE("metadata beside the audio gives the labels, and folders that could be read two ways are refused") {
  const Data data("d/train/1.wav d/test/1.wav");
  data.write("d/train/metadata.csv", "file_name,label\n1.wav,owl\n");
  data.write("d/test/metadata.jsonl", R"({"file_name": "1.wav", "label": "bat"})");
  CHECK(data.rows("d") == "d/train/1.wav owl, test d/test/1.wav bat");

  const Data sites("d/north/owl/a.wav d/north/bat/b.wav d/south/owl/c.wav");
  CHECK_FAILS(sites.load("d"), "--class-level");
  CHECK(sites.load("d", {.class_level = 2}).labels == words_of("bat owl"));
}

TEST_CASE("an odd cell among columns of classes is unknown or refused, and never costs its class") {
  const Data data("a.wav b.wav c.wav");
  const auto write = [&](const std::string& cell) {
    data.write("t.csv", "file,owl,frog,notes\na.wav,1,0,\nb.wav,0,1,faint\nc.wav,1," + cell + ",\n");
  };
  for (const char* cell : {"NA", "?"}) {
    write(cell);
    CHECK(data.rows("t.csv") == "a.wav owl, b.wav frog");
    CHECK_CONTAINS(data.doubts("t.csv"), "1 file(s) have no label");
  }
  for (const std::string cell : {"x", "2", "maybe"}) {
    write(cell);
    CHECK_FAILS(data.load("t.csv"), "t.csv:4: \"" + cell + "\" in the column frog");
  }
}

TEST_CASE("a path from another computer is not matched to another folder's file of the same name") {
  const Data data("d/north/may/1.wav d/north/may/2.wav e/audio/1.wav");
  const auto found_for = [&](const std::string& table, const std::string& rows) {
    data.write(table, "file,label\n" + rows);
    const std::string path = data.load(table).examples.back().path;
    return fs::exists(path) ? fs::relative(path, data / "").string() : "missing";
  };
  CHECK(found_for("d/t.csv", "D:/field/north/may/1.wav,owl\n") == "d/north/may/1.wav");
  CHECK(found_for("d/t.csv", "D:/field/south/1.wav,owl\n") == "missing");
  CHECK(found_for("d/t.csv", "D:/north/may/1.wav,owl\nD:/south/may/2.wav,frog\n") == "missing");
  CHECK(found_for("e/t.csv", "D:/field/south/1.wav,owl\n") == "e/audio/1.wav");
  CHECK(found_for("d/north/may/t.csv", "D:/card/1.wav,owl\n") == "d/north/may/1.wav");
}

TEST_CASE("a column that names folders settles equal names, or stops the command") {
  const Data data("d/north/1.wav d/north/2.wav flat/1.wav");
  for (const char* table : {"site,file,label\nnorth,1.wav,owl\nsouth,1.wav,frog\n",
                            "ort,file,label\nnorth,1.wav,owl\nsouth,2.wav,frog\n"}) {
    data.write("d/t.csv", table);
    CHECK_FAILS(data.load("d/t.csv", {}, TargetKind::several_labels), "is \"south\", but the only file found");
  }
  data.write("d/south/2.wav", "");
  CHECK(data.rows("d/t.csv") == "d/north/1.wav owl, d/south/2.wav frog");
  data.write("flat/t.csv", "site,file,label\nnorth,1.wav,owl\nsouth,1.wav,frog\n");
  CHECK_FAILS(data.load("flat/t.csv", {}, TargetKind::several_labels), "--ignore-column site");
}

TEST_CASE("rows that say a label is absent do not give it") {
  const Data data("a.wav b.wav c.wav d.wav");
  const std::string rows =
      "\na.wav,owl,1\na.wav,bat,0\nb.wav,owl,0\nb.wav,bat,1\nc.wav,owl,0\nc.wav,bat,0\n"
      "d.wav,owl,1\nd.wav,bat,NA\n";
  data.write("t.csv", "file,species,Present" + rows);
  CHECK(data.rows("t.csv", {}, TargetKind::several_labels) == "a.wav owl, b.wav bat, c.wav ");
  data.write("t.csv", "file,species,vorhanden" + rows);
  CHECK_FAILS(data.load("t.csv", {}, TargetKind::several_labels), "--ignore-column vorhanden");
  data.write("t.csv", "file,species,verified\na.wav,owl,1\nb.wav,bat,0\n");
  CHECK(data.rows("t.csv") == "a.wav owl, b.wav bat");
}

TEST_CASE("times under unknown headings or in unknown units are converted or refused") {
  const Data data("a.wav b.wav");
  data.write("t.csv", "file,debut,fin,label\na.wav,1,2,owl\na.wav,3,4,bat\n");
  CHECK_FAILS(data.load("t.csv"), "\"debut\" and \"fin\" may be starts and ends");
  CHECK(data.rows("t.csv", {.start_column = "debut", .end_column = "fin"}) == "a.wav 1-2 owl, a.wav 3-4 bat");
  data.write("t.csv", "file,lat,lon,low_hz,high_hz,label\na.wav,1,2,5,6,owl\na.wav,1,2,7,8,owl\nb.wav,3,4,5,6,bat\n");
  CHECK(data.rows("t.csv") == "a.wav owl, b.wav bat");

  const DataOptions named{.start_column = "3", .end_column = "4"};
  for (const char* columns :
       {"Start (mm.ss),End (mm.ss)\na.wav,owl,0.30,1.30", "start_h,end_h\na.wav,owl,1,2",
        "Start (hh:mm),End (hh:mm)\na.wav,owl,0:30,1:30", "a [frames],b [frames]\na.wav,owl,1,2"}) {
    data.write("t.csv", std::string("file,label,") + columns);
    CHECK_FAILS(data.load("t.csv", named), "cannot be read in the unit");
  }
  for (const char* columns :
       {"Start (mm:ss),End (mm:ss)\na.wav,owl,0:30,1:30", "start_min,end_min\na.wav,owl,0.5,1.5"}) {
    data.write("t.csv", std::string("file,label,") + columns);
    CHECK(data.rows("t.csv") == "a.wav 30-90 owl");
  }
}

TEST_CASE("folders inside class folders are pointed out, with the level that makes them the classes") {
  const Data data("d/audio/north/owl/a.wav d/audio/north/frog/b.wav d/audio/south/wren/c.wav");
  CHECK_CONTAINS(data.doubts("d"), "frog, owl, wren; if those are the classes, pass --class-level 3");
  const Data one("d/Set1/dog/a.wav d/Set1/cat/b.wav");
  CHECK_FAILS(one.load("d"), "(cat, dog) are the classes, pass --class-level 2");
  CHECK_FAILS(one.load("d/Set1", {.table_pattern = "typo"}), "--tables typo matches no table");
  CHECK_CONTAINS(one.load("d/Set1", {.ignore_times = true}).findings.doubts.lines().at(0), "--ignore-times");
}

TEST_CASE("a column that marks held-out rows is never passed over") {
  const Data data("a.wav b.wav");
  for (const std::string heading : {"holdout", "validation", "is_held_out"}) {
    data.write("t.csv", "file,label," + heading + "\na.wav,owl,1\nb.wav,owl,0\n");
    CHECK_FAILS(data.load("t.csv"), "looks like a division");
    CHECK(data.rows("t.csv", {.split_column = heading}) == "b.wav owl, test a.wav owl");
  }
  data.write("t.csv", "file,label,usage\na.wav,owl,test\nb.wav,owl,train\n");
  CHECK(data.rows("t.csv") == "b.wav owl, test a.wav owl");
}

}  // namespace
}  // namespace sonoflow::testing
