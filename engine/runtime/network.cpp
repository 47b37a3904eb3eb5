#include "engine/runtime/network.hpp"

#include <algorithm>
#include <sonoflow/random.hpp>

#include "engine/runtime/batch.hpp"
#include "engine/support/hash.hpp"
#include "engine/weights/hub.hpp"

namespace sonoflow {

Network::Network(const Graph& graph, const Spec& audio, Index class_count, const NodeSet& needed)
    : graph_(&graph),
      class_count_(graph.labels.empty() ? class_count : std::ssize(graph.labels)),
      nodes_(graph.size()) {
  nodes_[0].ports = {""};
  nodes_[0].outputs = {audio};
  for (int i = 1; i < size(); ++i) {
    if (needed[i]) prepare(i, false);
  }
}

void Network::prepare(int node, bool training) {
  const GraphNode& described = graph_->nodes[node];
  const ActivityScope working(described.activity());
  NetworkNode& prepared = nodes_[node] = {};
  try {
    std::vector<Spec> inputs;
    for (const Link& link : described.inputs) inputs.push_back(spec(prepared.inputs.emplace_back(slot(link))));
    prepared.instance = std::make_shared<NodeInstance>(*described.type, described.settings, described.files);
    static_cast<PreparedNode&>(prepared) = prepared.instance->prepare(inputs, class_count_, training);
    const bool names_tensors = described.given && described.given->named && described.given->named->is_asked_for;
    if (names_tensors && prepared.weights.empty()) throw Error("names pretrained tensors, but has no weights");
  } catch (const Error& error) {
    const bool lacks_classes = described.given && std::string_view(error.what()).starts_with("needs the labels");
    const char* cause = lacks_classes ? R"(needs the names of its classes; list them at the top of the graph file, )"
                                        R"(in the order of its weights, as in classes = ["dog", "rain"])"
                                      : error.what();
    throw UsageError(fmt::format("{}: {}: {}", described.origin, described.title(), cause));
  }
}

Network Network::for_training(const NodeSet& frozen) const {
  Network training = *this;
  for (int i = 1; i < size(); ++i) {
    const GraphNode& described = graph_->nodes[i];
    const bool random = described.type->has(SONO_RANDOM) && !frozen[i];
    const bool same_inputs =
        std::ranges::all_of(nodes_[i].inputs, [&](Slot input) { return training.spec(input) == spec(input); });
    if (same_inputs && !random) continue;
    training.prepare(i, random);
    if (training[i].weights != nodes_[i].weights) {
      throw UsageError(fmt::format("{}: {} would need other weights in training, where its input is {} rather than {}",
                                   described.origin, described.title(), message(training.spec(nodes_[i].inputs[0])),
                                   message(spec(nodes_[i].inputs[0]))));
    }
  }
  return training;
}

void Network::load() {
  for (int i = 0; i < size(); ++i) {
    if (nodes_[i].instance) blame(i, [&] { nodes_[i].instance->load(nodes_[i]); });
  }
}

Slot Network::slot(const Link& link) const {
  const std::vector<std::string>& ports = nodes_[link.node].ports;
  const auto found = link.port.empty() ? ports.begin() : std::ranges::find(ports, link.port);
  if (found == ports.end()) {
    throw UsageError(
        fmt::format("{} has no output \"{}\"; it has {}", graph_->nodes[link.node].title(), link.port, ports));
  }
  return {link.node, static_cast<int>(found - ports.begin())};
}

NetworkWeights Network::given_weights(bool may_download) const {
  NetworkWeights weights(size());
  OpenTensorFiles files;
  for (int i = 0; i < size(); ++i) {
    const GraphNode& node = graph_->nodes[i];
    if (!node.given || nodes_[i].weights.empty()) continue;
    try {
      const std::optional<NamedTensors>& named = node.given->named;
      const bool waits = !may_download && named && !named->is_local && find_hub_file(named->file);
      if (!waits) weights[i] = node.given->read(nodes_[i].weights, files);
    } catch (const Error& error) {
      throw UsageError(fmt::format("{}: {}: {}", node.origin, node.title(), error.what()));
    }
  }
  return weights;
}

NetworkWeights Network::initial_weights(std::uint64_t seed) const {
  NetworkWeights weights = given_weights(true);
  for (int i = 0; i < size(); ++i) {
    const NetworkNode& node = nodes_[i];
    if (!node.instance || node.weights.empty() || graph_->nodes[i].given) continue;
    for (const WeightInfo& weight : node.weights) weights[i].push_back(make_zeros(weight.size));
    blame(i, [&] {
      node.instance->call(&sono_node_type::initialize, pointers_to(weights[i]).data(),
                          derive_key(seed, hash64(graph_->nodes[i].name)));
    });
  }
  return weights;
}

NetworkWeights Network::copy_weights(NetworkWeights weights, const NodeSet& chosen) const {
  for (int i = 0; i < size(); ++i) {
    for (std::size_t w = 0; chosen[i] && w < weights[i].size(); ++w) {
      weights[i][w] = make_copy(weights[i][w].get(), nodes_[i].weights[w].size);
    }
  }
  return weights;
}

Index Network::output_length(int node, Index input_length) const {
  Index length = input_length;
  const auto& instance = nodes_[node].instance;
  if (instance && input_length > 0) instance->call(&sono_node_type::output_length, input_length, &length);
  return length;
}

std::vector<Index> Network::lengths(Index samples) const {
  std::vector<Index> all(size());
  for (int i = 0; i < size(); ++i) {
    Index length = i == 0 ? samples : 0;
    for (const Slot input : nodes_[i].inputs) length = spec(input).has_fixed_size() ? length : all[input.node];
    all[i] = output_length(i, length);
  }
  return all;
}

Index Network::footprint(Index samples) const {
  const std::vector<Index> length = lengths(samples);
  Index values = 0;
  for (int i = 0; i < size(); ++i) {
    for (const Spec& output : nodes_[i].outputs) values += shape_of(output, length[i], 1).size();
  }
  return values * Index{sizeof(float)};
}

std::string Network::file_digests() const {
  std::string text;
  for (const NetworkNode& node : nodes_) text += node.file_digests();
  return text;
}

std::string Network::digest_of_files(int node) const {
  const auto& given = graph_->nodes[node].given;
  return nodes_[node].file_digests() + (given && !nodes_[node].weights.empty() ? given->digest() : "");
}

std::vector<fs::path> Network::files_read() const {
  std::vector<fs::path> paths = graph_->files;
  for (const NetworkNode& node : nodes_) paths.insert(paths.end(), node.files_read.begin(), node.files_read.end());
  return paths;
}

std::vector<float*> pointers_to(const std::vector<Buffer>& buffers) {
  std::vector<float*> pointers(buffers.size());
  std::ranges::transform(buffers, pointers.begin(), &Buffer::get);
  return pointers;
}

}  // namespace sonoflow
