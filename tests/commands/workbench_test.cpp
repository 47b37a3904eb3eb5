// Sweeps, published data sets, checkpoints, fine-tuning and reports, as a user meets them.
#include <boost/json.hpp>
#include <sonoflow/random.hpp>

#include "engine/data/dataset.hpp"
#include "engine/support/hash.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr synthetic::Format brief{8000, 1, 0.5};

double number(const Workspace& space, const std::string& folder, const char* pointer) {
  return space.json(folder + "/metrics.json").at_pointer(pointer).to_number<double>();
}

bool holds_checkpoint(const std::string& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename() == "0") return true;
  }
  return false;
}

TEST_CASE("a sweep gives each point what crossval alone gives, compares them, and resumes") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 4, brief, 1);
  synthetic::write_scenes(space / "test", 2, brief, 2);
  const std::string common = " data --folds 2 --test test --set train.epochs=3";
  const std::string sweep = "crossval wavelet-dcnn" + common + " --sweep temporal=mean,dct --sweep seed=0,1 -o ";
  CHECK_CONTAINS(space.succeed(sweep + "grid").out, "best");
  space.succeed("crossval wavelet-dcnn -o alone --set temporal=mean --seed 1" + common);
  for (const std::string name : {"metrics.json", "predictions.csv", "test/metrics.json"})
    CHECK(space.read("grid/temporal=mean,seed=1/" + name) == space.read("alone/" + name));

  const std::vector<std::string> rows = lines_of(space.read("grid/comparison.csv"));
  REQUIRE(rows.size() == 3);
  CHECK(rows[0] ==
        "temporal,seeds,accuracy,deviation,balanced,p,test_accuracy,test_deviation,test_balanced,test_p,"
        "constant,beats_constant,test_constant,test_beats_constant");
  const double first = number(space, "grid/temporal=mean,seed=0", "/accuracy"),
               second = number(space, "alone", "/accuracy");
  CHECK_CONTAINS(rows[1],
                 fmt::format("mean,2,{:.6f},{:.6f},", (first + second) / 2, std::abs(first - second) / std::sqrt(2)));

  space.succeed("train wavelet-dcnn data -o model --set train.epochs=3 --set temporal=mean --seed 1");
  space.succeed("evaluate model test -o scores");
  CHECK(space.json("scores/metrics.json").at("confusion") == space.json("alone/test/metrics.json").at("confusion"));

  for (const char* shard : {"0", "2"}) space.succeed(sweep + "shared --shard " + shard + "/3");
  CHECK(!fs::exists(space / "shared/comparison.csv"));
  CHECK_CONTAINS(space.succeed(sweep + "shared").err, "resuming: 3 of 3 trainings are already done");
  CHECK(space.tree("shared") == space.tree("grid"));
  space.write_scene("data/rain/1.wav", brief);
  CHECK(space.succeed(sweep + "shared").err.find("resuming") == std::string::npos);

  const Outcome wrong = space.sonoflow("crossval wavelet-dcnn data -o none --sweep temporal=dct,fourier");
  CHECK((wrong.code == 2 && !fs::exists(space / "none")));
  CHECK_CONTAINS(wrong.err, "must be one of");
}

TEST_CASE("killed training goes on from its checkpoint, and ends with the same bits") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 6, brief, 1);
  space.write("slow.toml", R"(include = "wavelet-dcnn"
train = { epochs = 16, batch = 3, schedule = "plateau", validation = 0.2, plateau_patience = 1 }
nodes.slow = { type = "test_slow", input = "stft" }
nodes.wavelets.input = "slow"
)");
  for (const std::string verb : {"train", "crossval --folds 2"}) {
    const std::string command = verb + " slow.toml data" + with_test_nodes() + " -o ";
    space.succeed(command + "whole/out");
    space.interrupt(command + "killed/out", [&] { return holds_checkpoint(space / "killed"); });
    CHECK_CONTAINS(space.succeed(command + "killed/out --threads 3").err, "resuming from a checkpoint");
    CHECK(space.tree("killed") == space.tree("whole"));
    for (const char* folder : {"killed", "whole"}) fs::remove_all(space / folder);
  }
}

TEST_CASE("--init starts from a model's weights and audio settings, also for new labels") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 6, brief, 1);
  space.succeed("train wavelet-dcnn data -o first --set filters=original --set train.batch=10");
  synthetic::write_scenes(space / "more", 4, {16000, 2, 0.5}, 2);
  const std::string still = " --set filters=original --set train.learning_rate=0 --set train.epochs=1";
  space.succeed("train wavelet-dcnn more -o second --init first --set train.frozen=dcnn.fc1" + still);
  CHECK(space.succeed("run second more --tap norm").out == space.succeed("run first more --tap norm").out);
  space.succeed("evaluate second more -o scores");
  CHECK(number(space, "scores", "/accuracy") >= 0.75);

  fs::rename(space / "more/rain", space / "more/hiss");
  CHECK_CONTAINS(space.succeed("train first more -o third --init first --set train.stages.train.epochs=30").err,
                 "but afresh in dcnn.logits\n");
  space.succeed("evaluate third more -o scores");
  CHECK(number(space, "scores", "/accuracy") >= 0.85);
  CHECK_CONTAINS(space.sonoflow("train wavelet-dcnn more -o x --init first --set dcnn.fc1.units=9" + still).err,
                 "node dcnn.fc1 (dense) needs weights of shape");
  CHECK_CONTAINS(space.sonoflow("train wavelet-dcnn more -o first --init first").err,
                 "would overwrite the input first");
}

TEST_CASE("the same audio in training and test is refused, in any file format, and new folds keep copies together") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, brief, 1);
  std::vector<float> samples = synthetic::make_scene(0, brief, 5);
  std::fill_n(samples.begin(), 2000, 0.0F);
  for (float& sample : samples) sample = std::round(sample * 64) / 64;
  synthetic::write_audio(space / "data/birds/a.wav", samples, 8000, 1, 0x10006);  // float WAV
  synthetic::write_audio(space / "data/birds/b.au", samples, 8000, 1, 0x30007);   // double AU
  samples.back() += 0.5F;
  synthetic::write_audio(space / "data/birds/c.wav", samples, 8000, 1, 0x10006);
  space.write("data/folds.csv", "file,label,fold\nbirds/a.wav,x,1\nbirds/c.wav,x,2\nbirds/b.au,x,2\nrain/1.wav,y,1\n");
  const std::string options = " -o out --set train.epochs=1";
  const Outcome refused = space.sonoflow("crossval wavelet-dcnn data/folds.csv" + options);
  CHECK(refused.code == 1);
  CHECK_CONTAINS(refused.err, "fold 1 has data/birds/a.wav, and trains on data/birds/b.au");
  CHECK(refused.err.find("c.wav") == std::string::npos);
  CHECK_CONTAINS(space.succeed("crossval wavelet-dcnn data/folds.csv --allow-copies" + options).err,
                 "fold 1 has no training files of y");
  CHECK_CONTAINS(space.read("out/report.html"), "2 test files have a copy in training");
  CHECK_CONTAINS(space.sonoflow("crossval wavelet-dcnn data" + options).err, "Pass --class-level 1 for the folders");
  fs::remove(space / "data/folds.csv");
  CHECK_CONTAINS(space.succeed("crossval wavelet-dcnn data" + options).out, "balanced accuracy");
  CHECK_CONTAINS(space.read("out/metrics.json"), "split by file");
  CHECK_CONTAINS(space.sonoflow("crossval wavelet-dcnn data --test data" + options).err,
                 "the test set has data/birds/1.wav");
}

TEST_CASE("the cache can be shown and cleared, and one that cannot be written only slows training") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, brief, 1);
  const std::string train = "train wavelet-dcnn data --set train.epochs=1 --set filters=original -o ";
  space.succeed(train + "cached");
  space.write(".cache/notes.txt", "mine");
  CHECK_CONTAINS(space.succeed("cache").out, ".cache: 10 entries");
  CHECK_CONTAINS(space.succeed("cache clear").out, "removed 10 entries");
  CHECK(space.tree(".cache").size() == 1);
  CHECK_CONTAINS(space.succeed(train + "uncached --cache .cache/notes.txt").err, "going on without the cache");
  CHECK(space.read("uncached") == space.read("cached"));
}

// NOLINTBEGIN(bugprone-command-processor)
TEST_CASE("a browser shows the report's tables and charts, and labels as text" *
          doctest::skip(std::system("command -v chromium >/dev/null") != 0)) {
  const Workspace space;
  synthetic::write_scenes(space / "data", 2, brief, 1);
  fs::rename(space / "data/rain", space / "data/<img src=x>&amp;\"雨");
  space.succeed("crossval mel-dcnn data -o out --folds 2 --set train.epochs=2");
  space.write("view.html", R"(<meta charset=utf-8><iframe width=1100 src=out/report.html></iframe><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = ["sections: " + all("h2").map(each => each.textContent).join(", "),
    "charts drawn: " + all("svg").filter(svg => svg.lastElementChild.getBBox().width > 10).length,
    "images: " + all("img").length,
    "label is text: " + all("td").some(cell => cell.textContent == '<img src=x>&amp;"雨'),
    "fits: " + (page.documentElement.scrollWidth <= 1100)].join("; ");
}</script>)");
  REQUIRE(
      std::system(fmt::format("cd '{}' && chromium --headless --no-sandbox --disable-background-networking "
                              "--user-data-dir=browser --allow-file-access-from-files --dump-dom view.html >seen 2>log",
                              space / "")
                      .c_str()) == 0);
  CHECK_CONTAINS(
      space.read("seen"),
      "sections: By fold, By class, Confusion, Learning curves, Learned filters, Most confident mistakes, Graph, "
      "To reproduce; charts drawn: 4; images: 0; label is text: true; fits: true");
}
// NOLINTEND(bugprone-command-processor)

TEST_CASE("real tables: the four published sets load with their counts, folds and groups" *
          doctest::skip(real_data().empty())) {
  struct Published {
    const char *source, *place, *counts;
    std::vector<Index> tested;
    Index shared_groups;
  };
  for (const Published& set : std::vector<Published>{
           {"tut2017", "", "4680 files in 15 classes and 248 groups", {1170, 1173, 1173, 1170}, 0},
           {"tau2019", "", "14400 files in 10 classes and 514 groups", {4185}, 0},
           {"esc50", "meta", "2000 files in 50 classes and 1524 groups", {400, 400, 400, 400, 400}, 4},
           {"urbansound8k",
            "metadata",
            "8732 files in 10 classes and 1297 groups",
            {873, 888, 925, 990, 936, 823, 838, 806, 816, 837},
            5}}) {
    INFO(set.source);
    const Workspace space;
    for (const char* folder : {set.place, "audio"}) fs::create_directories(space / "set/" + folder);
    fs::copy(real_data() / "metadata" / set.source, space / "set/" + set.place, fs::copy_options::recursive);
    for (int fold = 1; fold <= 10 && set.tested.size() == 10; ++fold)
      fs::create_directory(space / fmt::format("set/audio/fold{}", fold));
    const Graph graph = space.graph(R"(train.epochs = 1
[nodes]
audio = { type = "read_audio" }
flat = { type = "flatten", input = "audio" }
mean = { type = "mean_pool", input = "flat" }
logits = { type = "dense", input = "mean", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
posteriors = { type = "softmax", input = "logits" }
)");
    for (const std::string& path : load_dataset(space / "set", Reader(graph.nodes[0])).paths()) {
      std::vector<float> samples(8);
      Random(hash64(path)).fill(samples.data(), 8, 0.5);
      synthetic::write_audio(path, samples, 8000, 1);
    }
    CHECK_CONTAINS(space.succeed("crossval graph.toml set -o out --cache-size 0").err, set.counts);
    const boost::json::value metrics = space.json("out/metrics.json");
    std::vector<Index> tested;
    for (const auto& fold : metrics.at("folds").as_array()) tested.push_back(fold.at("count").as_int64());
    CHECK(tested == set.tested);
    CHECK(metrics.at("shared_groups") == set.shared_groups);
  }
}

}  // namespace
}  // namespace sonoflow::testing
