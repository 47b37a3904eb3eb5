#include "engine/runtime/model.hpp"
#include "engine/runtime/reader.hpp"
#include "engine/storage/disk_cache.hpp"
#include "engine/storage/own_results.hpp"
#include "engine/storage/saved_state.hpp"
#include "engine/support/hash.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("digests taken while writing equal those of the file") {
  const Workspace space;
  for (const std::size_t piece : {1, 700, 2048, 5000}) {
    RunningDigests running;
    std::string bytes;
    for (char letter = 'a'; letter < 'f'; ++letter) {
      bytes += std::string(piece, letter);
      running.add(std::string(piece, letter));
      const FileDigests stored = digests_of(space.write("file", bytes), Scrutiny::whole);
      const FileDigests taken = running.digests();
      CHECK((taken.length == stored.length && taken.ends == stored.ends && taken.content == stored.content));
    }
  }
}

TEST_CASE("an output appears whole or not at all") {
  const Workspace space;
  space.write("out/file", "old");
  {
    OutputFile abandoned(space / "out/file");
    abandoned.write("new");
  }
  CHECK(space.read("out/file") == "old");
  CHECK(std::distance(fs::directory_iterator(space / "out"), {}) == 1);
  CHECK_FAILS(write_file("/dev/full", "text"), "No space left");
}

TEST_CASE("safetensors may have null metadata and empty tensors") {
  const Workspace space;
  const std::string header = R"({"__metadata__":null,"none":{"dtype":"F32","shape":[0,3],"data_offsets":[0,0]},)"
                             R"("one":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})";
  const std::uint64_t size = header.size();
  const float value = 2.5;
  const TensorFile file =
      read_tensor_file(space.write("file", fmt::format("{}{}{}", bytes_of(&size), header, bytes_of(&value))));
  CHECK((file.metadata.empty() && file.tensors.size() == 1));
  CHECK(file.tensors.at("one").values[0] == value);
}

TEST_CASE("a model comes back as it was saved, and any damage is refused") {
  const Workspace space;
  const Graph graph(load_document("wavelet-dcnn", {}), registry());
  const Network network(graph, audio_spec({8000, 1, 4000, 4000}), 2, NodeSet(graph.size(), true));
  const NetworkWeights weights = network.initial_weights(1);
  OutputFile file(space / "model");
  save_model(make_model(network, weights, {"a \"b\"", "犬"}), file);

  const Model model = load_model(space / "model", {}, registry());
  CHECK(model.labels == std::vector<std::string>{"a \"b\"", "犬"});
  CHECK(model.graph.to_toml() == graph.to_toml());
  const NetworkWeights loaded = model.weights_for(network);
  for (int node = 0; node < graph.size(); ++node) {
    for (std::size_t i = 0; i < weights[node].size(); ++i) {
      CHECK(to_doubles(loaded[node][i].get(), network[node].weights[i].size) ==
            to_doubles(weights[node][i].get(), network[node].weights[i].size));
    }
  }
  CHECK_FAILS(model.weights_for(Network(graph, audio_spec({8000, 2, 4000, 4000}), 2, NodeSet(graph.size(), true))),
              "but the model has");

  const std::string bytes = space.read("model");
  const auto changed = [&](std::size_t at, char value) { return std::string(bytes).replace(at, 1, 1, value); };
  const auto load = [&](const std::string& content) {
    return load_model(space.write("damaged", content), {}, registry());
  };
  CHECK_FAILS(load(bytes.substr(0, bytes.size() - 1)), "is cut off");
  CHECK_FAILS(load(bytes.substr(0, 100)), "is cut off");
  CHECK_FAILS(load(changed(bytes.size() - 1, 'x')), "checksum");
  CHECK_FAILS(load(changed(bytes.find("hamming"), 'x')), "checksum");
  CHECK_FAILS(load(changed(bytes.find("data_offsets"), 'x')), "header is not valid");
  CHECK_FAILS(load(changed(bytes.find("sonoflow_format") + 18, '9')), "has model format 9");
  CHECK_FAILS(load(changed(5, '\x7f')), "its header has more than");
}

TEST_CASE("the cache gives back only intact entries, and keeps to its cap") {
  const Workspace space;
  const std::vector<float> values(250, 3);
  const auto holds = [&](const DiskCache& cache, const char* key) { return cache.load(digest(key), 250) != nullptr; };
  space.write("cache/aa/notes.txt", std::string(5000, 'x'));

  DiskCache first(space / "cache", 2500);
  for (const char* key : {"a", "b", "c"}) first.store(digest(key), values.data(), 250);
  CHECK(to_doubles(first.load(digest("a"), 250).get(), 250) == Doubles(250, 3));
  CHECK(holds(first, "b"));
  CHECK(first.load(digest("a"), 249) == nullptr);

  for (const fs::path& path : fs::recursive_directory_iterator(space / "cache")) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
  }
  DiskCache second(space / "cache", 2500);
  CHECK(!holds(second, "c"));
  CHECK(holds(second, "a"));
  second.store(digest("d"), values.data(), 250);
  CHECK((holds(second, "a") && !holds(second, "b") && holds(second, "d")));
  CHECK(fs::exists(space / "cache/aa/notes.txt"));

  space.write(fmt::format("cache/{:.2}/{}.sonoflow-tensor", digest("d"), digest("d")), std::string(1008, 'x'));
  CHECK(!holds(second, "d"));
}

TEST_CASE("two caches on one folder keep to one cap, and clear away what a kill left") {
  const Workspace space;
  const std::vector<float> values(250, 3);
  const std::string left = space.write("cache/aa/.sonoflow-1.partial", std::string(5000, 'x'));
  fs::last_write_time(left, fs::file_time_type::clock::now() - std::chrono::hours(1));
  std::array caches{DiskCache(space / "cache", 50'000), DiskCache(space / "cache", 50'000)};
  parallel_for(2, [&](Index which) {
    for (int i = 0; i < 200; ++i) caches[which].store(digest(fmt::format("{} {}", which, i)), values.data(), 250);
  });
  CHECK((caches[0].entries().size() >= 45 && caches[0].entries().size() <= 55));
  CHECK(!fs::exists(left));
}

TEST_CASE("a saved state comes back exactly, for its own task only, and never damaged") {
  const Workspace space;
  const SavedState saved{space / "state", "task"};
  saved.save({{{"third", 1.0 / 3}}, {{"x", {{2}, make_zeros(2)}}}});
  CHECK(saved.load().value_or(State()).facts.at("third") == 1.0 / 3);
  CHECK(!SavedState{saved.path, "other"}.load());
  std::string bytes = space.read("state");
  bytes.back() = 1;
  space.write("state", bytes);
  CHECK(!saved.load());
}

}  // namespace
}  // namespace sonoflow::testing
