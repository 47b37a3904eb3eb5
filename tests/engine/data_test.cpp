#include <rapidcheck.h>

#include <set>

#include "engine/data/inputs.hpp"
#include "engine/data/splits.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

Reader reader() { return Reader(make_node("read_audio", "")); }

std::string summary(const Workspace& space, const std::string& name, const DataOptions& options = {}) {
  const Dataset dataset = load_dataset(space / name, reader(), options);
  std::string text;
  for (const int row : dataset.development_rows()) {
    const Example& each = dataset.examples[row];
    std::string folds;
    for (const Split& fold : dataset.folds) folds += contains(fold.held_out, row) ? fold.name : "";
    text += fmt::format("{}|{}|{}|{}\n", fs::path(each.path).lexically_normal().lexically_relative(space / "").string(),
                        dataset.labels[each.labels.at(0)], folds, dataset.has_groups ? each.group : "");
  }
  return text;
}

TEST_CASE("a table gives the same data however it was saved") {
  const Workspace space;
  for (const char* text : {
           "file,label,fold,group\nin/a.wav,café/bar,1,x\nb c.wav,犬,2,y\n",
           "\xef\xbb\xbf\x66ilename;category;fold;src_file\r\nin\\a.wav;café/bar;1;x\r\nb c.wav;犬;2;y",
           "My data, 2 files\n\nFile Name\tScene Label\tFOLD\tIdentifier\t\n\t\t\t\nin/a.wav\t café/bar "
           "\t1.0\tX\t\n\nb c.wav\t犬\t02\ty\n",
           "\"note\",\"fold\",\"group\",\"label\",\"path\"\r\"two\nlines, "
           "\"\"quoted\"\"\",\"1\",\"x\",\"café/bar\",\"in/a.wav\"\r,2,y, \"犬\",b c.wav\r",
           "file\u00a0,label,fold,group\nin/a.wav,café/bar\u00a0,1,\u200bx\nb c.wav,犬\u3000,2,y\n",
           "file,label,fold,group\nin/a.wav,cafe\u0301/bar,1e+00,x\nb c.wav,犬,\uff12,y\n",
           "target,category,filename,fold,src_file\n0,café/bar,in/"
           "a.wav,1,x\ntarget,category,filename,fold,src_file\n1,犬,b c.wav,2,y\n",
       }) {
    space.write("table.csv", text);
    CHECK(summary(space, "table.csv") == "in/a.wav|café/bar|1|x\nb c.wav|犬|2|y\n");
  }
}

TEST_CASE("a table that could be misread is refused with the cause") {
  const Workspace space;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"who,sound\nx,dog\n", "found no header with a file column"},
           {"a.wav,1,dog\n", "has 3 column(s) and no header"},
           {"file,label\n", "has no rows"},
           {"file,label\na.wav,dog\nb.wav,cat\nc.wav,dog;cat\n", "is a list of labels"},
           {"file,label,start,end\na.wav,dog,2,1\n", "table.csv:2: ends at 1 s, before its start"},
           {"file,label,start,end\na.wav,dog,0:61,2\n", "is not a time in its file"},
           {"file,label\na.wav,\nb.wav,NA\n", "they are all blank"},
           {"file,label,note\na.wav,dog,\"\nb.wav,cat,\nc.wav,cat,\"\n", "table.csv:2: a quote runs on"},
           {"file,rating,url\na.wav,4,x\n", "found no column of labels among file, rating, url"},
           {"file,species,call_type\na.wav,owl,song\nb.wav,owl,alarm\n", "choose one with --label-column"},
           {"file,scene_label,event_label\na.wav,park,dog\nb.wav,park,car\n", "choose one with --label-column"},
           {"file,label,timestamp\na.wav,dog,3.5\n", "--start-column"},
           {"file,label,start\na.wav,dog,3.5\n", "--ignore-times"},
           {"file,label,channel\na.wav,dog,1\nb.wav,cat,2\n", "--channel N"},
           {"file,label,is_test\na.wav,dog,0\nb.wav,cat,1\n", "--split-column"},
           {"file,label,split\na.wav,dog,train\nb.wav,cat,spare\n", "is not train, validation or test"},
           {"file,label\na.wav,dog, barking\n", "table.csv:2: has 3 cells"},
           {"file,label\na.wav,\"dog\nb.wav,cat\n", "table.csv:2: a quote is never closed"},
           {"file,label,Label\na.wav,dog,cat\n", "two columns are named label"},
           {"file,label\na.wav,dog\nb.wav,Dog\n", "differ only in case"},
           {"file,label\na.wav,шум\nb.wav,Шум\n", "differ only in case"},
           {"file,label\na.wav,dog\n./a.wav,cat\n", "table.csv:2 too, with another label"},
           {"file,label\na.wav,caf\xe9\n", "is not UTF-8"},
       }) {
    CHECK_FAILS(load_dataset(space.write("table.csv", text), reader()), cause);
  }
}

TEST_CASE("columns can be named or numbered, and groups can come from file names") {
  const Workspace space;
  space.write("table.csv", "Clip;Who;label;Part;Site\nx_1.wav;owl;no;1;wood\ny_1.wav;wren;no;2;park\n");
  fs::create_directory(space / "in");
  const std::string expected = "in/x_1.wav|owl|1|wood\nin/y_1.wav|wren|2|park\n";
  CHECK(summary(space, "table.csv", {"CLIP", "who", "Part", "site", space / "in"}) == expected);
  CHECK(summary(space, "table.csv", {"1", "2", "4", "5", space / "in"}) == expected);
  CHECK(summary(space, "table.csv", {"clip", "2", "", "", "", "_(.)"}) == "x_1.wav|owl||1\ny_1.wav|wren||1\n");
  CHECK_FAILS(summary(space, "table.csv", {"clip", "2", "", "", "", "(.)_"}), "groups nothing");
  CHECK_FAILS(summary(space, "table.csv", {"clip", "", "round"}), "has no column round; it has Clip, Who");
  CHECK_FAILS(summary(space, "table.csv", {"clip", "", "", "", "", "^x"}), "finds nothing in y_1.wav");
  CHECK_FAILS(summary(space, "table.csv", {"clip", "", "", "", "", "(x"}), "is not a regular expression");
  space.write("table.csv", "My owls\n\nx, y.wav\towl\r\nz.WAV\twren\r\n");
  CHECK(summary(space, "table.csv") == "x, y.wav|owl||\nz.WAV|wren||\n");
}

TEST_CASE("published sets are known by their root, the folder above it, or their table") {
  const Workspace space;
  for (const char* folder : {"us/US8K/audio/fold1", "us/US8K/audio/fold2", "esc/audio", "2016/audio"})
    fs::create_directories(space / folder);
  space.write("us/US8K/metadata/UrbanSound8K.csv",
              "slice_file_name,fsID,start,end,fold,classID,class\na.wav,7,58,62,2,3,dog\nb.wav,8,0,4,1,5,drill\n");
  for (const char* name : {"us", "us/US8K", "us/US8K/metadata/UrbanSound8K.csv"})
    CHECK(summary(space, name) == "us/US8K/audio/fold2/a.wav|dog|2|7\nus/US8K/audio/fold1/b.wav|drill|1|8\n");
  space.write("esc/meta/esc50.csv", "filename,fold,target,category,src_file\na.wav,1,0,dog,7\n");
  CHECK(summary(space, "esc") == "esc/audio/a.wav|dog|1|7\n");

  space.write("2016/meta.txt",
              "audio/a1_0_30.wav\tbus\r\naudio/b2_0_30.wav\tcafe/restaurant\r\naudio/c3_0_30.wav\tbus\r\n");
  space.write("2016/evaluation_setup/fold1_train.txt", "audio\\a1_0_30.wav\tbus\n");
  CHECK_FAILS(summary(space, "2016"), "lacks fold1_evaluate");
  const std::string list = space.write("2016/evaluation_setup/fold1_test.txt", "audio/b2_0_30.wav\n");
  CHECK(
      summary(space, "2016") ==
      "2016/audio/a1_0_30.wav|bus||a1\n2016/audio/b2_0_30.wav|cafe/restaurant|1|b2\n2016/audio/c3_0_30.wav|bus||c3\n");
  CHECK(load_dataset(space / "2016", reader()).folds.at(0).training == Rows{0});
  CHECK(Inputs({list}, reader()).paths == std::vector{space / "2016/audio/b2_0_30.wav"});
}

TEST_CASE("class folders are searched in depth, past what is not audio and round no loop") {
  const Workspace space;
  for (const char* name : {"data/dog/a.wav", "data/dog/park/B.WAV", "data/cat/no-extension"})
    space.write_scene(name, {8000, 1, 0.1});
  for (const char* name :
       {"data/README", "data/dog/.DS_Store", "data/dog/._a.wav", "data/cat/notes.txt", "data/__MACOSX/._b.wav"})
    space.write(name, "text");
  fs::create_directory_symlink("..", space / "data/dog/up");
  CHECK(summary(space, "data") == "data/cat/no-extension|cat||\ndata/dog/a.wav|dog||\ndata/dog/park/B.WAV|dog||\n");
}

TEST_CASE("every input gets an output name of its own") {
  const Workspace space;
  for (const char* name : {"in/a.wav", "in/a.flac", "in/a.wav.ogg", "in/b.wav", "in/deep/b.wav"}) space.write(name, "");
  const Inputs inputs({space / "in", space / "in/./b.wav"}, reader());
  CHECK(inputs.mirrored(".npy") ==
        std::vector<fs::path>{"a.flac.npy", "a.wav.npy", "a.wav.ogg.npy", "b.npy", "deep/b.npy"});
  const Inputs listed({space.write("in/list.txt", "\xef\xbb\xbf\x62.wav\r\n\r\n\"deep\\b.wav\"\r\n")}, reader());
  CHECK(listed.mirrored(".npy") == std::vector<fs::path>{"b.npy", "deep/b.npy"});
}

Dataset random_dataset() {
  Dataset dataset;
  dataset.labels = {"a", "b", "c"};
  for (int group = 0, groups = *rc::gen::inRange(12, 60); group < groups; ++group) {
    for (int size = *rc::gen::inRange(1, 5); size > 0; --size)
      dataset.examples.push_back({"", {group % 3}, std::to_string(group)});
  }
  return dataset;
}

void require_clean(const Dataset& dataset, const Rows& rows, const Split& split) {
  Rows both;
  std::ranges::merge(split.training, split.held_out, std::back_inserter(both));
  RC_ASSERT(both == rows);
  RC_ASSERT(!split.held_out.empty());
  std::set<std::string> groups;
  std::set<int> labels;
  for (const int row : split.training) {
    groups.insert(dataset.examples[row].group);
    labels.insert(dataset.examples[row].first_label());
  }
  RC_ASSERT(labels.size() == dataset.labels.size());
  for (const int row : split.held_out) RC_ASSERT(!groups.contains(dataset.examples[row].group));
}

TEST_CASE("folds and validation sets keep groups whole, lose no row and leave every class in training") {
  CHECK(rc::check([] {
    const Dataset dataset = random_dataset();
    std::size_t tested = 0;
    for (const Split& fold : make_folds(dataset, *rc::gen::inRange(2, 7))) {
      require_clean(dataset, dataset.development_rows(), fold);
      require_clean(dataset, fold.training,
                    make_validation(dataset, fold.training, 0.1, *rc::gen::arbitrary<std::uint64_t>()));
      tested += fold.held_out.size();
    }
    RC_ASSERT(tested == dataset.examples.size());
  }));
}

TEST_CASE("a data set's own folds are used as they are, in numerical order") {
  const std::vector<Split> folds = folds_named({"10", "2", "10"});
  REQUIRE(folds.size() == 2);
  CHECK(folds[0].name == "2");
  CHECK(folds[1].held_out == Rows{0, 2});
}

}  // namespace
}  // namespace sonoflow::testing
