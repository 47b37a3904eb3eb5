#include "nodes/cnn/architecture.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "common/toml.hpp"

namespace sonoflow::nodes {
namespace {

constexpr std::uintmax_t max_file_bytes = 32 << 10;

/// A table whose errors name the file and line.
class Fields {
 public:
  Fields(const toml::node& node, std::initializer_list<std::string_view> known) : node_(&node) {
    if (!node.is_table()) reject("a layer must be a table");
    for (const auto& [key, value] : *node.as_table()) {
      if (std::ranges::find(known, key.str()) == known.end()) reject("unknown key \"", key.str(), '"');
    }
  }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    fail(*node_->source().path, ':', node_->source().begin.line, ": ", parts...);
  }

  template <class T>
  T get(const char* key, const T& otherwise) const {
    const toml::node* value = node_->as_table()->get(key);
    return value != nullptr ? convert<T>(*value, key) : otherwise;
  }

  Index count(const char* key, Index otherwise, Index least = 1) const {
    const auto value = get<Index>(key, otherwise);
    if (value < least || value > 65536) reject(key, " must be from ", least, " to 65536");
    return value;
  }

  /// A list, or a single value.
  template <class T>
  std::vector<T> list(const char* key) const {
    const toml::node* value = node_->as_table()->get(key);
    if (value == nullptr) reject(key, " is missing");
    if (!value->is_array()) return {convert<T>(*value, key)};
    std::vector<T> items;
    for (const toml::node& item : *value->as_array()) items.push_back(convert<T>(item, key));
    return items;
  }

 private:
  template <class T>
  T convert(const toml::node& node, const char* key) const {
    const std::optional<T> value = node.value<T>();
    if (!value) reject(key, " has the wrong type");
    return *value;
  }

  const toml::node* node_;
};

int find_layer(const std::vector<Layer>& layers, const std::string& name) {
  const auto found = std::ranges::find(layers, name, &Layer::name);
  if (found != layers.end()) return static_cast<int>(found - layers.begin());
  std::string names;
  for (const Layer& layer : layers) names += (names.empty() ? "" : ", ") + layer.name;
  fail("the network has no layer \"", name, "\"; it has ", names);
}

MapShape output_shape(const Fields& fields, const Layer& layer, const MapShape& in) {
  if (layer.type == Layer::Type::lrn) return in;
  const bool weighted = layer.type == Layer::Type::conv || layer.type == Layer::Type::dense;
  const Index channels = weighted ? fields.count("channels", 0) : in.channels;
  if (layer.is_vector()) return {1, 1, channels};
  if (in.channels % layer.groups != 0 || channels % layer.groups != 0) fields.reject("groups must divide the channels");
  if (layer.padding >= layer.kernel) fields.reject("padding must be less than kernel");
  const auto size = [&](Index input) {
    const Index room = input + 2 * layer.padding - layer.kernel;
    if (room < 0) fields.reject("the image is too small for ", layer.name);
    return 1 + (fields.get("round_up", false) && !weighted ? ceil_div(room, layer.stride) : room / layer.stride);
  };
  return {size(in.rows), size(in.columns), channels};
}

Layer read_layer(const toml::node& node, const std::vector<Layer>& earlier) {
  static const std::map<std::string, Layer::Type> types{{"conv", Layer::Type::conv},
                                                        {"dense", Layer::Type::dense},
                                                        {"max_pool", Layer::Type::max_pool},
                                                        {"mean", Layer::Type::mean},
                                                        {"lrn", Layer::Type::lrn}};
  const Fields fields(node, {"name", "type", "input", "add", "tensor", "norm", "channels", "kernel", "stride",
                             "padding", "groups", "relu", "round_up"});
  const auto type = types.find(fields.get<std::string>("type", "conv"));
  if (type == types.end()) fields.reject("type must be conv, dense, max_pool, mean or lrn");
  Layer layer{fields.get<std::string>("name", ""), type->second,
              find_layer(earlier, fields.get("input", earlier.back().name))};
  if (layer.name.empty() || std::ranges::count(earlier, layer.name, &Layer::name) > 0)
    fields.reject("a layer needs a name of its own");
  if (layer.type == Layer::Type::conv || layer.type == Layer::Type::dense) {
    layer.tensors = fields.list<std::string>("tensor");
    layer.norm = fields.get<std::string>("norm", "");
    layer.relu = fields.get("relu", true);
  }
  layer.kernel = fields.count("kernel", 3);
  layer.stride = fields.count("stride", 1);
  layer.padding = fields.count("padding", layer.type == Layer::Type::conv ? layer.kernel / 2 : 0, 0);
  layer.groups = fields.count("groups", 1);
  layer.shape = output_shape(fields, layer, earlier[layer.input].shape);
  if (const auto added = fields.get<std::string>("add", ""); !added.empty()) {
    layer.residual = find_layer(earlier, added);
    if (layer.type != Layer::Type::conv || earlier[layer.residual].shape != layer.shape)
      fields.reject("add needs a convolution, and a layer of its shape");
  }
  return layer;
}

toml::table parse(const std::string& path) {
  if (std::filesystem::file_size(path) > max_file_bytes)
    fail(path, ": a network file has at most ", max_file_bytes, " bytes");
  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    fail(path, ':', error.source().begin.line, ": not valid TOML: ", error.description());
  }
}

}  // namespace

Architecture::Architecture(const std::string& path, Index rows, Index columns, const std::string& last) {
  const toml::table document = parse(path);
  const Fields fields(document, {"weights", "mean", "deviation", "bgr", "output", "layers"});
  weights = fields.get<std::string>("weights", "");
  bgr = fields.get("bgr", false);
  for (const auto& [key, values] : {std::pair("mean", &mean), {"deviation", &deviation}}) {
    const std::vector<double> given = fields.list<double>(key);
    if (given.size() != 3) fields.reject(key, " needs three numbers");
    std::ranges::copy(given, values->begin());
  }
  const toml::array* listed = document["layers"].as_array();
  if (listed == nullptr) fields.reject("layers must be a list");
  const std::string wanted = last.empty() ? fields.get<std::string>("output", "") : last;
  layers.push_back({.name = "image", .shape = {rows, columns, 3}});
  for (const toml::node& node : *listed) {
    if (layers.back().name == wanted) break;
    layers.push_back(read_layer(node, layers));
  }
  if (find_layer(layers, wanted) == 0) fail("the network must be cut after the image");
}

Index Architecture::macs() const {
  Index total = 0;
  for (const Layer& layer : layers) {
    if (layer.type == Layer::Type::dense) total += layer.shape.size() * layers[layer.input].shape.size();
    if (layer.type == Layer::Type::conv)
      total += layer.shape.size() * layer.kernel * layer.kernel * layers[layer.input].shape.channels / layer.groups;
  }
  return total;
}

}  // namespace sonoflow::nodes
