// Ren 2018's graphs, as a user calls them.
#include <sys/stat.h>

#include <boost/json.hpp>
#include <set>

#include "engine/support/process.hpp"
#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

std::map<std::string, double> accuracies(const Workspace& space, const std::string& folder) {
  const boost::json::value metrics = boost::json::parse(space.read(folder + "/metrics.json"));
  std::map<std::string, double> all{{"", metrics.at("accuracy").to_number<double>()}};
  for (const auto& system : metrics.at("systems").as_array())
    all[system.at("name").as_string().c_str()] = system.at("accuracy").to_number<double>();
  return all;
}

/// deep-scalogram, on the small network.
std::string small_graph(const Workspace& space) {
  write_small_network(space);
  synthetic::write_scenes(space / "data", 6, {8000, 1, 1.5}, 1);
  return space.write("graph.toml", R"(include = "deep-scalogram"
parameters = { network = "small.toml", weights = "small.safetensors" }
train = { epochs = 12, batch = 8, optimizer = "adam", learning_rate = 2e-3 }
[nodes]
spectrogram.image.size = 50
bump.image.size = 50
morse.image.size = 50
)");
}

/// Of features, by inode, which a rewritten entry would change. The cache may also hold the hashes of weights.
std::set<std::string> cache_entries(const Workspace& space) {
  std::set<std::string> entries;
  for (const fs::path& path : fs::recursive_directory_iterator(space / ".cache")) {
    struct stat status{};
    if (path.extension() == ".sonoflow-tensor" && stat(path.c_str(), &status) == 0)
      entries.insert(fmt::format("{} {}", path.string(), status.st_ino));
  }
  return entries;
}

TEST_CASE("deep-scalogram scores each branch and fusion, and another GRU setting reuses the CNN's features") {
  const Workspace space;
  const std::string graph = small_graph(space);
  space.succeed("crossval " + graph + " data --folds 2 -o both");
  const auto scores = accuracies(space, "both");
  for (const char* name : {"spectrogram", "bump", "morse", "spectrogram + bump", "spectrogram + morse", "bump + morse"})
    CHECK(scores.at(name) >= 0.7);
  CHECK(scores.at("spectrogram + bump + morse") == scores.at(""));
  CHECK(scores.at("") >= 0.8);

  const std::set<std::string> entries = cache_entries(space);
  CHECK(entries.size() == 3 * 30);
  space.succeed("crossval " + graph + " data --folds 2 -o forward --set direction=forward --set train.epochs=1");
  CHECK(cache_entries(space) == entries);
  write_small_network(space, 2);
  space.succeed("crossval " + graph + " data --folds 2 -o other --set train.epochs=1");
  CHECK(cache_entries(space).size() == 2 * entries.size());
}

TEST_CASE(
    "a model with a pretrained network has the same bits on any threads, and accepts only that network's weights") {
  const Workspace space;
  const std::string graph = small_graph(space);
  for (const std::string threads : {"1", "2", "8"}) {
    space.succeed(
        fmt::format("train {0} data -o {1}.model --threads {1} --cache-size 0 --set train.epochs=2", graph, threads));
    CHECK(space.read(threads + ".model") == space.read("1.model"));
  }
  const Workspace elsewhere;
  elsewhere.write_scene("a.wav", {});
  CHECK(lines_of(elsewhere.succeed("run " + space / "1.model" + " a.wav").out).size() == 3);
  write_small_network(space, 2);
  const Outcome outcome = space.sonoflow("run 1.model data");
  CHECK(outcome.code == 1);
  CHECK_CONTAINS(outcome.err, "was trained with pretrained weights of SHA-256");
}

TEST_CASE("weights that do not fit are an error, never a random start") {
  const Workspace space;
  write_small_network(space);
  space.write_scene("a.wav", {});
  for (const auto& [settings, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cnn.weights=small.safetensors", "for the layer"},
           {"cnn.weights=small.safetensors --set network=small.toml", "the tensor fc.weight has"},
           {"cnn.weights=gone.safetensors", "neither a file nor a model's name"},
           {"cnn.weights=a.wav", "not an ONNX model"},
           {"network=alexnet", "has no usual weights"},
           {"network=vgg", "nor one of alexnet, alexnet-caffe, resnet18, resnet50, vgg16, vgg19"},
           {"cnn.layer=fc9", "has no layer \"fc9\""},
       }) {
    const Outcome outcome = space.sonoflow("run deep-spectrum a.wav -o out --set " + settings);
    CHECK(outcome.code != 0);
    CHECK_CONTAINS(outcome.err, cause);
  }
  CHECK(!fs::exists(space / "out/a.npy"));
}

TEST_CASE("a build without the ONNX libraries says so when it needs them") {
  const Workspace space;
  space.write_scene("a.wav", {});
  fs::create_directory(space / "bin");
  fs::copy_file(installation_folder() / "bin/sonoflow", space / "bin/sonoflow");
  for (const char* folder : {"lib", "share"}) fs::create_symlink(installation_folder() / folder, space / folder);
  Process run({"env", "SONOFLOW_CACHE=" + space / "cache", space / "bin/sonoflow", "run", "deep-spectrum",
               space / "a.wav", "-o", space / "out", "--set", "cnn.weights=" + space.write("weights.onnx", "a model")});
  CHECK(!run.succeeded());
  CHECK_CONTAINS(run.errors(), "built without the ONNX and Protobuf libraries");
}

TEST_CASE("oneDNN has a fast kernel for every layer, with any number of images") {
  const Workspace space;
  write_small_network(space);
  for (const int images : {1, 2, 3, 9, 19, 32, 33})
    space.write_scene(fmt::format("in/{}.wav", images), {8000, 1, 0.5 + 0.5 * images});
  for (const std::string precision : {"f32", "bf16"}) {
    const Outcome outcome = space.succeed(
        "run deep-spectrum in -o out --set network=small.toml --set cnn.weights=small.safetensors --set image.size=50 "
        "--set cnn.precision=" +
        precision);
    CHECK(outcome.err.find("slow kernel") == std::string::npos);
  }
}

TEST_CASE("functionals-gru learns, on short words and on stereo scenes") {
  for (const synthetic::Format format : {synthetic::Format{8000, 1, 0.5}, {48000, 2, 2}}) {
    const Workspace space;
    synthetic::write_scenes(space / "data", 8, format, 1);
    space.succeed(
        "crossval functionals-gru data --folds 2 -o out  --set "
        "direction=forward");
    const auto scores = accuracies(space, "out");
    CHECK(scores.size() == 4);
    CHECK(scores.at("mfcc + mel") >= 0.8);
  }
}

TEST_CASE("the maps have the paper's sizes, and any of them can be drawn") {
  const Workspace space;
  CHECK_CONTAINS(space.succeed("check spectrogram").out, "[segment 19, frequency 1025, time 49]");
  CHECK_CONTAINS(space.succeed("check scalogram --set cwt.wavelet=morse").out, "[segment 19, frequency 135, time 224]");
  CHECK_CONTAINS(space.succeed("check deep-spectrum --set network=alexnet-caffe --set cnn.layer=pool5").out,
                 "[segment 19, channel 256, row 6, column 6]");
  space.write_scene("a.wav", {});
  for (const std::string node : {"audio", "cwt", "image"}) {
    space.succeed("run deep-spectrum a.wav --format png -o out --tap " + node);
    CHECK(space.read("out/a.png").starts_with("\x89PNG"));
  }
}

}  // namespace
}  // namespace sonoflow::testing
