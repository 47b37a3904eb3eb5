// Subgraphs that repeat, and weights that start from the tensors of a file.
#include <boost/json.hpp>
#include <sonoflow/random.hpp>

#include "engine/storage/safetensors.hpp"
#include "engine/support/hash.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index width = 4;
using Values = std::vector<double>;

/// Seeded tensors as PyTorch lays them out.
class Tensors {
 public:
  void add(const std::string& name, const std::vector<Index>& shape, float offset = 0) {
    const Index size = checked_size(shape);
    const Buffer values = make_buffer(size);
    Random(file_.tensors.size() + seed).fill(values.get(), size, 0.5);
    for (Index i = 0; i < size; ++i) values[i] += offset;
    file_.tensors[name] = {shape, values};
  }
  double at(const std::string& name, Index position) const { return file_.tensors.at(name).values[position]; }
  void save(const std::string& path) const {
    OutputFile out(path);
    write_tensor_file(file_, out);
    out.commit_durably();
  }

  std::uint64_t seed = 0;

 private:
  TensorFile file_;
};

Tensors two_blocks(std::uint64_t seed = 0) {
  Tensors tensors;
  tensors.seed = seed;
  for (const std::string block : {"net.layers.0.", "net.layers.1."}) {
    tensors.add(block + "fc.weight", {width, width});
    for (const char* name : {"fc.bias", "bn.weight", "bn.bias", "bn.running_mean"}) tensors.add(block + name, {width});
    tensors.add(block + "bn.running_var", {width}, 1);
  }
  return tensors;
}

Values through_block(const Tensors& tensors, const std::string& block, const Values& input) {
  Values output(width);
  for (Index out = 0; out < width; ++out) {
    const auto own = [&](const char* name) { return tensors.at(block + name, out); };
    double sum = own("fc.bias");
    for (Index in = 0; in < width; ++in) sum += tensors.at(block + "fc.weight", out * width + in) * input[in];
    output[out] =
        (sum - own("bn.running_mean")) / std::sqrt(own("bn.running_var") + 1e-5) * own("bn.weight") + own("bn.bias");
  }
  return output;
}

/// The values in the first row of a table, after its file and times.
Values first_row(const std::string& table) {
  std::istringstream cells(lines_of(table).at(1));
  Values values;
  int column = 0;
  for (std::string cell; std::getline(cells, cell, ','); ++column) {
    if (column >= 3) values.push_back(std::stod(cell));
  }
  return values;
}

void check_close(const Values& found, const Values& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i] == doctest::Approx(expected[i]).epsilon(1e-4));
}

const std::string front = R"([nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio", window = 0.04, hop = 0.02 }
mel = { type = "filterbank", input = "stft", bands = 4 }
logs = { type = "log", input = "mel" }
)";

const std::string head = R"(logits = { type = "dense", input = "pooled", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
decision = { type = "softmax", input = "logits" }
[train]
epochs = 1
optimizer = "adam"
schedule = "constant"
learning_rate = 0.01
)";

void write_blocks(const Workspace& space) {
  space.write("block.toml", R"([nodes]
fc = { type = "dense", input = "input", units = 4 }
norm = { type = "batch_norm", input = "fc", tensors = "bn" })");
  const std::string body = front + R"(frames = { type = "flatten", input = "logs" }
blocks = { type = "graph", file = "block.toml", input = "frames", repeat = 2, pretrained = "net.safetensors", tensors = "net.layers" }
)";
  space.write("body.toml", body);
  space.write("whole.toml", body + "pooled = { type = \"reduce\", input = \"blocks\", over = \"time\" }\n" + head);
  two_blocks().save(space / "net.safetensors");
  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.3}, 1);
}

TEST_CASE("repeated blocks take PyTorch's tensors by name, and run without training") {
  const Workspace space;
  write_blocks(space);
  const auto run = [&](const std::string& options) {
    return first_row(space.succeed("run body.toml data/rain/1.wav " + options).out);
  };
  const Values input = run("--tap frames");
  const Values first = through_block(two_blocks(), "net.layers.0.", input);
  check_close(run(""), through_block(two_blocks(), "net.layers.1.", first));
  check_close(run("--tap blocks.0"), first);
  check_close(run("--set blocks.repeat=1"), first);
  check_close(run("--set blocks.repeat=0"), input);
  check_close(run("--tap blocks.0 --set 'blocks.tensors=net.layers.{n}'"), first);

  const auto refusal = [&](const std::string& options) { return space.sonoflow("check body.toml " + options).err; };
  CHECK_CONTAINS(refusal("--set blocks.repeat=3"), "has no net.layers.2.fc.weight; it has net.layers.0.");
  CHECK_CONTAINS(refusal("--set blocks.1.fc.units=5"),
                 "[4, 5], but net.layers.1.fc.weight in net.safetensors has [4, 4]");
  CHECK_CONTAINS(refusal("--set blocks.fc.bias=false"), "has no weight for net.layers.0.fc.bias");
  CHECK(refusal("--set blocks.repeat=3").find("= 0") == std::string::npos);  // no advice to fill a matrix
  check_close(run("--tap blocks.0 --set blocks.fc.tensors.weights=fc.weight"), first);
  space.write("deep.toml", "include = 'body.toml'\nnodes.blocks.1.fc.units = 4");
  check_close(first_row(space.succeed("run deep.toml data/rain/1.wav --set blocks.repeat=1").out), first);
  CHECK_CONTAINS(refusal("--set blocks.repeat=1 --set blocks.1.fc.units=4"), "has no copy 1");
  CHECK_CONTAINS(refusal("--set blocks.2.fc.units=4"), "has no copy 2");
  CHECK_CONTAINS(refusal("--set blocks.repeat=1500"), "more than 2000 nodes");
  CHECK_CONTAINS(refusal("--set blocks.pretrained=missing.safetensors"), "neither a file nor");
  space.succeed("check body.toml --set blocks.pretrained=someone/not-downloaded");
}

TEST_CASE("given weights are frozen or learn at their own rate, and the model holds them") {
  const Workspace space;
  write_blocks(space);
  const auto change_with = [&](const std::string& options) {
    space.succeed("train whole.toml data -o model " + options);
    const TensorFile model = read_tensor_file(space / "model");
    return std::abs(model.tensors.at("blocks.1.norm.shift").values[0] - two_blocks().at("net.layers.1.bn.bias", 0));
  };
  // Adam's first step is as long as the learning rate.
  CHECK(change_with("") == doctest::Approx(0.01).scale(0).epsilon(0.01));
  CHECK(change_with("--set blocks.learning_rate_scale=0.5 --set blocks.norm.learning_rate_scale=0.2") ==
        doctest::Approx(0.001).scale(0).epsilon(0.01));
  CHECK(change_with("--set train.frozen=blocks.1") == 0);
  CHECK(change_with("--set blocks.frozen=true") == 0);

  const std::string before = space.read("model");
  const std::string features = space.succeed("run body.toml data/rain/1.wav").out;
  two_blocks(100).save(space / "net.safetensors");
  space.succeed("train whole.toml data -o other --set blocks.frozen=true");
  space.succeed("train whole.toml data -o uncached --set blocks.frozen=true --cache-size 0");
  CHECK(space.read("other") != before);
  CHECK(space.read("other") == space.read("uncached"));

  fs::remove(space / "net.safetensors");
  check_close(first_row(space.succeed("run model data/rain/1.wav --tap blocks.1.norm").out), first_row(features));
  space.succeed("train model data -o again");
  CHECK(space.read("again") == before);
}

TEST_CASE("a 2-D kernel is read only once the order of its axes is known") {
  const Workspace space;
  constexpr Index taps = 3, channels = 2;
  Tensors tensors;
  tensors.add("conv.weight", {channels, 1, taps, taps});
  tensors.add("conv.bias", {channels});
  tensors.save(space / "net.safetensors");
  space.write(
      "conv.toml",
      front + R"(conv = { type = "conv", input = "logs", channels = 2, pretrained = "net.safetensors", frozen = true }
pooled = { type = "global_pool", input = "conv" }
)" + head);
  CHECK_CONTAINS(space.sonoflow("check conv.toml").err, "kernel_axes");
  synthetic::write_scenes(space / "data", 1, {8000, 1, 0.3}, 1);
  for (const std::string order : {"time_frequency", "frequency_time"}) {
    space.succeed("train conv.toml data -o model --set conv.kernel_axes=" + order);
    const TensorFile model = read_tensor_file(space / "model");
    for (Index i = 0; i < taps * taps * channels; ++i) {
      const Index time = i / channels / taps, band = i / channels % taps, out = i % channels;
      const Index tap = order == "time_frequency" ? time * taps + band : band * taps + time;
      CHECK(model.tensors.at("conv.kernel").values[i] == tensors.at("conv.weight", out * taps * taps + tap));
    }
  }
}

TEST_CASE("a kernel that is not square needs the order of its axes too") {
  const Workspace space;
  Tensors tensors;
  tensors.add("conv.weight", {2, 1, 5, 3});
  for (const char* name : {"conv.bias", "bn.weight"}) tensors.add(name, {2});
  tensors.save(space / "net.safetensors");
  space.write("conv.toml", front + R"(
conv = { type = "conv", input = "logs", channels = 2, kernel = [5, 3], pretrained = "net.safetensors" }
bn = { type = "batch_norm", input = "conv", pretrained = "net.safetensors" })");
  CHECK_CONTAINS(space.sonoflow("check conv.toml").err, "kernel_axes");
  const std::string check = "check conv.toml --set conv.kernel_axes=frequency_time";
  CHECK_CONTAINS(space.sonoflow(check).err, "kernel = [3, 5]");
  CHECK_CONTAINS(space.sonoflow(check + " --set conv.kernel=[3,5]").err, "per = \"channel\"");
}

TEST_CASE("a convolution with a batch norm takes two modules, and the bias between them") {
  const Workspace space;
  write_blocks(space);
  space.write("pair.toml", front + R"(frames = { type = "flatten", input = "logs" }
[nodes.pair]
type = "conv"
input = "frames"
kernel = 1
channels = 4
norm = true
pretrained = "net.safetensors"
tensors.kernel = "net.layers.0.fc")");
  const std::string run = "run pair.toml data/rain/1.wav ";
  CHECK_CONTAINS(space.sonoflow(run).err, "has net.layers.0.bn, net.layers.1.bn");
  const Values expected =
      through_block(two_blocks(), "net.layers.0.", first_row(space.succeed(run + "--tap frames").out));
  const std::string whole = run + "--set pair.tensors.norm=net.layers.0.bn ";
  check_close(first_row(space.succeed(whole).out), expected);
  check_close(first_row(space.succeed(whole + "--set pair.tensors.kernel=net.layers.0.fc.weight").out), expected);
}

TEST_CASE("a graph whose weights are all given names its classes, in their order") {
  const Workspace space;
  write_blocks(space);
  std::vector<std::string> names(synthetic::scene_names.begin(), synthetic::scene_names.end());
  std::ranges::sort(names, std::greater());  // the data has them the other way round
  Tensors tensors;
  tensors.add("fc.weight", {std::ssize(names), width});
  tensors.save(space / "head.safetensors");
  space.write("nameless.toml", front + R"(pooled = { type = "reduce", input = "logs", over = "time" }
fc = { type = "dense", input = "pooled", units = "classes", bias = false, pretrained = "head.safetensors" }
decision = { type = "softmax", input = "fc" })");
  space.write("listed.toml", fmt::format("include = 'nameless.toml'\nclasses = {}", names));
  space.write("filed.toml", "include = 'nameless.toml'\nclasses = 'names.txt'");
  space.write("names.txt", fmt::format("\ufeff{}\r\n\r\n", fmt::join(names, "\r\n")));
  CHECK_CONTAINS(space.sonoflow("run nameless.toml data").err, "classes = [");

  const Values input = first_row(space.succeed("run listed.toml data/rain/1.wav --tap pooled").out);
  Values scores(names.size());
  for (Index i = 0; i < std::ssize(names) * width; ++i)
    scores[i / width] += tensors.at("fc.weight", i) * input[i % width];
  const std::string best = names[std::ranges::max_element(scores) - scores.begin()];
  CHECK_CONTAINS(space.succeed("run listed.toml data/rain/1.wav").out, "," + best + ",");

  const std::string table = space.succeed("run listed.toml data --all-scores").out;
  CHECK(space.succeed("run filed.toml data --all-scores").out == table);
  space.succeed("train listed.toml data -o model");
  CHECK(space.succeed("run model data --all-scores").out == table);
  const auto is_right = [](const std::string& row) {
    const std::string folder = fs::path(row.substr(0, row.find(','))).parent_path().filename();
    return !folder.empty() && row.find("," + folder + ",") != std::string::npos;
  };
  space.succeed("evaluate listed.toml data -o scores");
  CHECK(space.json("scores/metrics.json").at("accuracy").to_number<double>() ==
        doctest::Approx(double(std::ranges::count_if(lines_of(table), is_right)) / double(2 * names.size())));

  CHECK_CONTAINS(space.sonoflow("crossval listed.toml data -o folds").err, "`sonoflow evaluate`");
  CHECK_CONTAINS(space.sonoflow("check listed.toml --set fc.units=5").err, "units = \"classes\"");
  space.write("names.txt", "rain\nRain");
  CHECK_CONTAINS(space.sonoflow("check filed.toml").err, "twice");
  space.write("learning.toml", "include = 'whole.toml'\nclasses = ['a', 'b']");
  CHECK_CONTAINS(space.sonoflow("check learning.toml").err, "takes its classes from the data");
}

TEST_CASE("a graph's faults of shape and NaN name their node") {
  const Workspace space;
  write_blocks(space);
  space.write("maps.toml", front + R"(conv = { type = "conv", input = "logs", channels = 2 }
pooled = { type = "reduce", input = "conv", over = "time" }
)" + head);
  CHECK_CONTAINS(space.sonoflow("train maps.toml data -o model").err, "over = \"time frequency\"");
  const Outcome unequal = space.sonoflow("run music-features data -o music --set stft.hop=256");
  CHECK_CONTAINS(unequal.err, "their steps in time");
  CHECK(!fs::exists(space / "music"));

  space.write("roots.toml", front + R"(frames = { type = "flatten", input = "logs" }
fc = { type = "dense", input = "frames", units = "same" }
negative = { type = "map", input = "fc", scale = 0, offset = -1 }
root = { type = "map", input = "negative", function = "sqrt" }
pooled = { type = "reduce", input = "root", over = "time" }
)" + head);
  for (const char* command : {"train roots.toml data -o model", "train roots.toml data -o model --set fc.type=identity",
                              "run roots.toml data --tap pooled --set fc.type=identity"}) {
    const std::string errors = space.sonoflow(command).err;
    CHECK_CONTAINS(errors, "node root (map) gives NaN");
    CHECK(errors.find("learning_rate") == std::string::npos);
  }
}

TEST_CASE("a layer takes some rows of a tensor of 16-bit floats, and a number in place of a missing one") {
  const Workspace space;
  space.write("rows.toml", front + R"(frames = { type = "flatten", input = "logs" }
[nodes.fc]
type = "dense"
input = "frames"
units = 1
pretrained = "net.safetensors"
tensors = { weights = { name = "joined", rows = [1, 2] }, bias = 3 })");
  space.write_scene("a.wav", {8000, 1, 0.3});
  const Values input = first_row(space.succeed("run rows.toml a.wav --tap frames").out);
  // The second row is 1, 2, -2, 0.
  const std::map<std::string, std::array<std::uint16_t, 8>> types{{"F16", {0, 0, 0, 0, 0x3C00, 0x4000, 0xC000, 0}},
                                                                  {"BF16", {0, 0, 0, 0, 0x3F80, 0x4000, 0xC000, 0}}};
  for (const auto& [type, bits] : types) {
    const std::string header =
        fmt::format(R"({{"joined.weight":{{"dtype":"{}","shape":[2,4],"data_offsets":[0,16]}}}})", type);
    const std::uint64_t size = header.size();
    space.write("net.safetensors", fmt::format("{}{}{}", bytes_of(&size), header, bytes_of(bits.data(), bits.size())));
    check_close(first_row(space.succeed("run rows.toml a.wav").out), {input[0] + 2 * input[1] - 2 * input[2] + 3});
  }
}

}  // namespace
}  // namespace sonoflow::testing
