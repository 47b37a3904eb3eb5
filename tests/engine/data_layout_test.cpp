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
  CHECK_FAILS(data.load("t.csv", {.ignored_columns = {"channel"}, .time_unit = "ms"}), "has no times");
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

}  // namespace
}  // namespace sonoflow::testing
