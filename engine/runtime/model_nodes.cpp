#include "engine/runtime/model_nodes.hpp"

#include <ranges>

#include "engine/runtime/reader.hpp"

namespace sonoflow {
namespace {

bool has_type(const Value& node, const char* type) {
  const Value* own = node.find("type");
  return own != nullptr && own->text == type;
}

Model open_model(const Value& node, const Registry& registry) {
  const std::vector<std::string> keys{"type", "file", "input", "output", "frozen", "learning_rate_scale"};
  for (const Value& entry : node.items) {
    if (!contains(keys, entry.key))
      entry.reject("the model {} has no key \"{}\"; it accepts {}", node.key, entry.key, fmt::join(keys, ", "));
  }
  const Value *file = node.find("file"), *input = node.find("input");
  if (file == nullptr || input == nullptr || input->strings().size() != 1)
    node.reject("the model {} needs a file, and the audio as its one input", node.key);
  for (const fs::path& name : {file->folder / file->string(), fs::path(file->string())}) {
    if (const auto path = find_model_file(name.string())) return load_model(path->string(), {}, registry);
  }
  file->reject("{} is not a trained model beside this file, in the current folder or among the bundled ones",
               file->show());
}

/// Every name that the document gives to a node that it reads.
std::vector<std::string> names_read(const FlatDocument& document) {
  std::vector<std::string> names;
  for (const Value& node : document.nodes.items) {
    if (const Value* input = node.find("input")) std::ranges::copy(input->strings(), std::back_inserter(names));
  }
  for (const Value& output : document.named_outputs.entries()) names.push_back(output.string());
  if (document.output) names.push_back(document.output->string());
  std::ranges::copy(std::views::values(document.aliases), std::back_inserter(names));
  return names;
}

/// One channel is the same under either name.
std::string reader_value(const Value& entry) { return entry.text == "mono" ? "1" : entry.show(); }

/// The graph's reader, as it takes on the settings of one model after another.
class SharedReader {
 public:
  explicit SharedReader(Value& reader) : reader_(&reader) {}

  void suit(const Value& trained, const Value& node) {
    for (const Value& theirs : trained.items) {
      Value* own = reader_->find(theirs.key);
      const bool is_open = own == nullptr || (own->text == "auto" && !owners_.contains(theirs.key));
      if (is_open) {
        (*reader_)[theirs.key] = theirs;
        owners_[theirs.key] = node.key;
      } else if (reader_value(*own) != reader_value(theirs)) {
        check_difference(*own, theirs, node);
      }
    }
  }

 private:
  void check_difference(const Value& own, const Value& theirs, const Value& node) const {
    // These only say where clips lie, so the graph may choose them.
    const bool is_free = own.key == "clip" || own.key == "hop" || own.key == "fill";
    const auto owner = owners_.find(own.key);
    if (owner == owners_.end() && is_free) return;
    const std::string other =
        owner == owners_.end() ? "the graph's reader has" : "the model " + owner->second + " with";
    const std::string advice =
        is_free ? fmt::format("choose one with --set {}.{}", reader_->key, own.key) : "all must get the same audio";
    node.reject("the model {} was trained with {} = {}, but {} {}; {}", node.key, own.key, theirs.show(), other,
                own.show(), advice);
  }

  Value* reader_;
  std::map<std::string, std::string> owners_;  // by key: the model that it was taken from
};

class ModelInliner {
 public:
  ModelInliner(FlatDocument document, const Registry& registry)
      : document_(std::move(document)), registry_(&registry), names_read_(names_read(document_)) {}

  Graph graph() {
    std::vector<Value>& nodes = document_.nodes.items;
    const auto reader = std::ranges::find(nodes, nullptr, [](const Value& node) { return node.find("input"); });
    if (reader == nodes.end()) document_.nodes.reject("the graph needs a reader");
    SharedReader shared(*reader);
    for (const Value& node : nodes) {
      if (has_type(node, "model")) add_model(node, shared);
    }
    std::erase_if(nodes, [](const Value& node) { return has_type(node, "model"); });
    nodes.insert(nodes.end(), inlined_.begin(), inlined_.end());
    if (nodes.size() > max_nodes) document_.nodes.reject("the graph has more than {} nodes", max_nodes);
    Graph graph(document_, *registry_, trained_);
    graph.labels = labels_;
    graph.given_targets = targets_;
    return graph;
  }

 private:
  void add_model(const Value& node, SharedReader& reader) {
    if (inlined_.size() > max_nodes) node.reject("the graph has more than {} nodes", max_nodes);
    Model model = open_model(node, *registry_);
    const Graph& graph = model.graph;
    const NodeSet needed = graph.upstream(name_outputs(node, graph));
    give_own_weights(model, needed);
    if (!graph.labels.empty()) share_labels(node, model.graph);
    std::ranges::copy(model.files_read(), std::back_inserter(document_.files));

    const std::vector<Value> tables = parse_toml(graph.to_toml(), graph.files[0])["nodes"].items;
    reader.suit(tables[0], node);
    const std::string prefix = node.key + '.';
    document_.aliases[prefix + tables[0].key] = node.find("input")->strings()[0];
    const WeightKeys own = document_.inherited[node.key].with(node);
    for (int i = 1; i < graph.size(); ++i) {
      if (!needed[i]) continue;
      Value& table = inlined_.emplace_back(tables[i]);
      table.key = prefix + table.key;
      table.set_by = node.setters();
      for (Value& input : table["input"].items) input.text = prefix + input.text;
      document_.inherited[table.key] = {.frozen = own.frozen.value_or(true),
                                        .learning_rate_scale = own.learning_rate_scale};
      trained_[table.key] = {graph.nodes[i].files.trained, graph.nodes[i].given};
    }
  }

  /// Adds an alias for each of the model's results that the document reads, and gives their nodes.
  std::vector<int> name_outputs(const Value& node, const Graph& graph) {
    const std::string prefix = node.key + '.';
    std::vector<int> used;
    const auto use = [&](const std::string& alias, const Link& link) {
      if (graph.nodes[link.node].type->role == SONO_LOSS) node.reject("{} is a loss of the model", alias);
      const std::string name = prefix + graph.nodes[link.node].name + (link.port.empty() ? "" : ':' + link.port);
      if (alias != name) document_.aliases[alias] = name;
      used.push_back(link.node);
    };
    const auto find = [&](const std::string& name) {
      if (graph.named_outputs.contains(name)) return graph.named_outputs.at(name);
      return graph.find(name, fmt::format("{}: in the model {}", node.origin, node.key));
    };
    for (const std::string& name : names_read_) {
      if (name.starts_with(prefix)) use(name, find(name.substr(prefix.size())));
    }
    const Value* output = node.find("output");
    if (used.empty() || contains(names_read_, node.key)) {
      use(node.key, output != nullptr ? find(output->string()) : graph.decision());
    } else if (output != nullptr) {
      output->reject("nothing reads {}, so its output would have no effect", node.key);
    } else {
      document_.aliases[node.key] = prefix + graph.nodes[used[0]].name;  // so that `frozen` can name it
    }
    return used;
  }

  void share_labels(const Value& node, Graph& graph) {
    if (!targets_) {
      labels_ = graph.labels;
      targets_ = graph.target_kind();
      first_model_ = node.key;
    }
    if (graph.target_kind() != *targets_) {
      node.reject("the model {} takes {}, but {} takes {}", node.key, describe(graph.target_kind()), first_model_,
                  describe(*targets_));
    }
    graph.order_labels(labels_, "the model " + first_model_);
  }

  FlatDocument document_;
  const Registry* registry_;
  std::vector<std::string> names_read_;
  std::vector<Value> inlined_;
  std::map<std::string, TrainedNode> trained_;
  // Of the first model that scores classes.
  std::string first_model_;
  std::vector<std::string> labels_;
  std::optional<TargetKind> targets_;
};

}  // namespace

Graph graph_with_models(FlatDocument document, const Registry& registry) {
  const auto is_model = [](const Value& node) { return has_type(node, "model"); };
  const bool has_models = std::ranges::any_of(document.nodes.items, is_model) && registry.find("model") == nullptr;
  if (!has_models) return {document, registry};
  return ModelInliner(std::move(document), registry).graph();
}

void give_own_weights(Model& model, const NodeSet& chosen) {
  Graph& graph = model.graph;
  std::vector<int> ends;
  for (int node = 0; node < graph.size(); ++node) {
    if (chosen[node]) ends.push_back(node);
  }
  if (ends.empty()) return;
  std::vector<std::string> warnings;  // they come again when the graph is prepared for real audio
  const FileRemarks holding(warnings);
  const Spec input = Reader(graph.nodes[0]).plan("", assumed_media).sized_spec();
  const Index classes = std::ssize(model.labels);
  const Network network(graph, input, classes, graph.upstream(ends));
  // The axes that count classes are those that grow with one more.
  const Network wider(graph, input, classes > 1 ? classes + 1 : classes, graph.upstream(ends));
  const NetworkWeights values = model.weights_for(network);
  for (const int node : ends) {
    const auto has_classes = [](const Spec& spec) { return spec.find("class") >= 0; };
    if (std::ranges::any_of(network[node].outputs, has_classes)) graph.labels = model.labels;
    GivenWeights given;
    for (std::size_t i = 0; i < values[node].size(); ++i) {
      const WeightInfo& weight = network[node].weights[i];
      given.tensors[weight.name] = {weight.shape, values[node][i]};
      for (std::size_t axis = 0; axis < weight.shape.size(); ++axis) {
        if (weight.shape[axis] == wider[node].weights.at(i).shape.at(axis)) continue;
        // An axis that mixes classes with something else has no order that could be changed.
        if (weight.shape[axis] != classes)
          throw UsageError(fmt::format("{}: the classes of {} cannot be matched by name", graph.files[0].string(),
                                       graph.nodes[node].title()));
        given.class_axes.emplace(weight.name, axis);
      }
    }
    if (!given.tensors.empty()) graph.nodes[node].given = std::make_shared<GivenWeights>(std::move(given));
  }
}

}  // namespace sonoflow
