#include "engine/graph/given_weights.hpp"

#include <numeric>
#include <ranges>

#include "engine/plugins/node_instance.hpp"
#include "engine/support/text.hpp"
#include "engine/weights/pretrained.hpp"

namespace sonoflow {
namespace {

using Shape = std::vector<Index>;

/// A list of whole numbers from 0; empty if the key is missing.
Shape positions_in(const Value& table, const char* key) {
  Shape positions;
  const Value* list = table.find(key);
  if (list == nullptr) return positions;
  const auto is_position = [](const Value& item) {
    return item.kind == Value::Kind::integer && item.number >= 0 && item.number <= INT32_MAX;
  };
  if (list->kind != Value::Kind::list || !std::ranges::all_of(list->items, is_position))
    list->reject("{} is {}, but must be a list of whole numbers from 0", key, list->show());
  for (const Value& item : list->items) positions.push_back(static_cast<Index>(item.number));
  return positions;
}

TensorChoice tensor_choice(const Value& entry, const WeightKeys& keys) {
  if (entry.kind == Value::Kind::integer || entry.kind == Value::Kind::real)
    return {.fill = static_cast<float>(entry.number)};
  if (!entry.is_table()) return {.name = keys.tensor_name(entry.string())};
  const auto is_known = [](const Value& each) { return contains(words_of("name axes rows"), each.key); };
  if (entry.find("name") == nullptr || !std::ranges::all_of(entry.items, is_known))
    entry.reject("tensors.{} must be a name, a number, or a table with a name and perhaps axes and rows", entry.key);
  TensorChoice choice{.name = keys.tensor_name(entry.find("name")->string()),
                      .axes = positions_in(entry, "axes"),
                      .rows = positions_in(entry, "rows")};
  if (!std::ranges::is_permutation(choice.axes, std::views::iota(Index{0}, std::ssize(choice.axes))))
    entry.reject("axes is {}, but must list each axis once, counted from 0", choice.axes);
  if (!choice.rows.empty() && (choice.rows.size() != 2 || choice.rows[0] >= choice.rows[1]))
    entry.reject("rows is {}, but must be the first row and the one after the last", choice.rows);
  return choice;
}

/// A node of several layers names a weight LAYER_ROLE, such as query_bias. Other weights have no layer.
std::string layer_of(const std::string& weight) {
  const std::size_t mark = weight.rfind('_');
  return mark == std::string::npos ? "" : weight.substr(0, mark);
}

std::string role_of(const std::string& weight) { return weight.substr(weight.rfind('_') + 1); }  // npos + 1 is 0

/// The entry of `tensors` that names the module of a batch norm's four weights.
constexpr const char* norm_entry = "norm";

bool is_of_norm(const std::string& weight) { return contains(words_of("scale shift mean variance"), weight); }

constexpr std::size_t rank_of_2d_kernel = 4;

/// What PyTorch calls a weight of this name.
std::string pytorch_name(const std::string& weight) {
  static const std::map<std::string, std::string> names{{"weights", "weight"},    {"kernel", "weight"},
                                                        {"scale", "weight"},      {"shift", "bias"},
                                                        {"mean", "running_mean"}, {"variance", "running_var"}};
  return names.contains(weight) ? names.at(weight) : weight;
}

std::string member_prefix(const std::string& module) { return module.empty() ? "" : module + '.'; }

/// The tensors whose names start most like `name`, with their shapes.
std::string tensors_near(const TensorFile& file, const std::string& name) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> names;
  std::ranges::copy(std::views::keys(file.tensors), std::back_inserter(names));
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& other) {
    return std::ranges::mismatch(name, other).in1 - name.begin();
  });
  names.resize(std::min(names.size(), most_shown));
  for (std::string& each : names) each += fmt::format(" {}", file.tensors.at(each).shape);
  return names.empty() ? "no tensors of floats" : fmt::to_string(fmt::join(names, ", "));
}

/// A stretch of the first axis, which shares the tensor's memory.
StoredTensor rows_of(StoredTensor tensor, const Shape& rows, const std::string& name) {
  if (rows.empty()) return tensor;
  if (tensor.shape.empty() || rows[1] > tensor.shape[0])
    throw Error(fmt::format("rows is {}, but {} has the shape {}", rows, name, tensor.shape));
  const Index row_size = checked_size(tensor.shape) / tensor.shape[0];
  tensor.shape[0] = rows[1] - rows[0];
  tensor.values = {tensor.values, &tensor.values[rows[0] * row_size]};
  return tensor;
}

/// Axis i of the result is `axes[i]` of the tensor.
StoredTensor transposed(const StoredTensor& tensor, const Shape& axes) {
  const Index size = checked_size(tensor.shape);
  Shape strides(axes.size());
  std::exclusive_scan(tensor.shape.rbegin(), tensor.shape.rend(), strides.rbegin(), Index{1}, std::multiplies());
  StoredTensor result{{}, make_buffer(size)};
  for (const Index axis : axes) result.shape.push_back(tensor.shape[axis]);
  Shape position(axes.size());
  Index from = 0;
  for (Index to = 0; to < size; ++to) {
    result.values[to] = tensor.values[from];
    for (Index axis = std::ssize(axes) - 1; axis >= 0; --axis) {
      from += strides[axes[axis]];
      if (++position[axis] < result.shape[axis]) break;
      from -= std::exchange(position[axis], 0) * strides[axes[axis]];
    }
  }
  return result;
}

/// Axes of size 1 may be added or left out, as between a dense layer and a convolution of one tap.
bool has_shape(Shape found, Shape wanted) {
  if (found.size() != wanted.size()) {
    std::erase(found, 1);
    std::erase(wanted, 1);
  }
  return found == wanted;
}

/// Reads the weights of one node.
class TensorReader {
 public:
  /// `weights` are the names of all that the node has.
  TensorReader(const NamedTensors& named, const TensorFile& file, const std::vector<std::string>& weights)
      : named_(&named),
        file_(&file),
        has_norm_(contains(weights, "mean") && contains(weights, "variance")),
        has_kernel_(contains(weights, "kernel")) {}

  /// Whether the node is a convolution and the batch norm after it.
  bool is_normalized_kernel() const { return has_norm_ && has_kernel_; }

  Buffer read(const WeightInfo& weight) {
    const TensorChoice* choice = choice_for(weight.name);
    if (choice != nullptr && choice->fill) {
      Buffer values = make_buffer(weight.size);
      std::fill_n(values.get(), weight.size, *choice->fill);
      return values;
    }
    const std::string name = find(weight, choice);
    used_.insert(name);
    if (weight.name == "kernel") kernel_name_ = name;
    const StoredTensor stored = rows_of(file_->tensors.at(name), choice != nullptr ? choice->rows : Shape(), name);
    const Shape axes = order_of(weight, name, choice);
    const StoredTensor ordered = transposed(stored, axes);
    if (has_shape(ordered.shape, weight.shape)) return ordered.values;
    throw Error(fmt::format("needs {} of shape {}, but {} in {} has {}, which is {} with its axes in the order {}; {}",
                            weight.name, weight.shape, name, named_->file, stored.shape, ordered.shape, axes,
                            advice_on_shape(weight, ordered.shape, name)));
  }

  /// A bias before a batch norm only moves its mean: (x + bias) - mean = x - (mean - bias). It must follow `read`.
  void fold_bias(float* mean, Index size) {
    const std::string name = kernel_name_.substr(0, kernel_name_.rfind('.') + 1) + "bias";  // npos + 1 is 0
    if (!file_->tensors.contains(name) || !used_.insert(name).second) return;
    const TensorChoice* choice = choice_for("kernel");
    const StoredTensor bias = rows_of(file_->tensors.at(name), choice != nullptr ? choice->rows : Shape(), name);
    if (checked_size(bias.shape) != size)
      throw Error(fmt::format("has {} channels, but {} in {} has {}", size, name, named_->file, bias.shape));
    for (Index i = 0; i < size; ++i) mean[i] -= bias.values[i];
  }

  /// A module's tensor that no weight takes, such as a bias, means that the node computes something else.
  void refuse_leftovers() const {
    for (const std::string& prefix : prefixes_) {
      for (const std::string& name : std::views::keys(file_->tensors)) {
        const bool is_member = name.starts_with(prefix) && name.find('.', prefix.size()) == std::string::npos;
        if (!is_member || used_.contains(name)) continue;
        throw Error(
            fmt::format("has no weight for {} in {}, so it would give other values than that layer; change "
                        "its keys, such as bias, to match the layer",
                        name, named_->file));
      }
    }
  }

 private:
  /// Null if `tensors` says nothing of this weight.
  const TensorChoice* choice_for(const std::string& weight) const {
    for (const std::string& key : {weight, is_of_norm(weight) ? norm_entry : layer_of(weight)}) {
      if (named_->choices.contains(key)) return &named_->choices.at(key);
    }
    return nullptr;
  }

  std::string find(const WeightInfo& weight, const TensorChoice* choice) {
    const std::string& module = choice != nullptr ? choice->name : named_->module;
    if (choice != nullptr && file_->tensors.contains(module)) return module;
    const std::string prefix = member_prefix(module);
    prefixes_.insert(prefix);
    if (file_->tensors.contains(prefix + weight.name)) return prefix + weight.name;
    if (choice == nullptr && is_normalized_kernel() && is_of_norm(weight.name)) refuse_unnamed_norm();

    const std::string layer = choice != nullptr ? "" : member_prefix(layer_of(weight.name));
    const std::string role = pytorch_name(role_of(weight.name));
    std::string usual = prefix + layer + role;
    if (file_->tensors.contains(usual)) return usual;
    // PyTorch's attention has in_proj_weight and in_proj_bias.
    if (choice != nullptr && file_->tensors.contains(module + '_' + role)) return module + '_' + role;
    const std::string for_bias =
        fmt::format("; if the layer was made without a bias, tensors = {{ {} = 0 }} stands for that", weight.name);
    throw Error(fmt::format("needs {} of shape {}, but {} has no {}; it has {}. `tensors` gives another name{}",
                            weight.name, weight.shape, named_->file, usual, tensors_near(*file_, usual),
                            role == "bias" ? for_bias : ""));
  }

  [[noreturn]] void refuse_unnamed_norm() const {
    constexpr std::string_view ending = ".running_mean";
    constexpr std::size_t most_shown = 8;
    std::vector<std::string> modules;
    for (const std::string& name : std::views::keys(file_->tensors)) {
      if (name.ends_with(ending) && modules.size() < most_shown)
        modules.push_back(name.substr(0, name.size() - ending.size()));
    }
    throw Error(fmt::format(R"(also has a batch norm; name its module, as in tensors = {{ norm = "bn1" }}. {} has {})",
                            named_->file, modules.empty() ? "none" : fmt::to_string(fmt::join(modules, ", "))));
  }

  /// `found` is the shape of the tensor `name`, in the weight's order.
  std::string advice_on_shape(const WeightInfo& weight, const Shape& found, const std::string& name) const {
    const bool is_2d_kernel = found.size() == rank_of_2d_kernel && weight.shape.size() == rank_of_2d_kernel;
    if (is_2d_kernel && (found[1] != weight.shape[1] || found[2] != weight.shape[2]))
      return fmt::format("the node lists time first, so that is kernel = [{}, {}]", found[1], found[2]);
    if (has_norm_ && !has_kernel_ && found.size() == 1 && found[0] > 0 && weight.size % found[0] == 0)
      return R"(PyTorch's batch norm after a convolution is per = "channel")";
    return "the file has " + tensors_near(*file_, name);
  }

  /// Throws where another order would have the same shape, and is as likely.
  Shape order_of(const WeightInfo& weight, const std::string& name, const TensorChoice* choice) const {
    const Shape& shape = file_->tensors.at(name).shape;
    if (choice != nullptr && !choice->axes.empty()) {
      if (choice->axes.size() == shape.size()) return choice->axes;
      if (shape.size() == 1) return {0};  // the bias beside a layer's weights
      throw Error(fmt::format("axes is {}, but {} has the shape {}", choice->axes, name, shape));
    }
    Shape axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (file_->metadata.contains("sonoflow_format") || shape.size() < 2) return axes;
    std::ranges::rotate(axes, axes.begin() + 1);  // the outputs go from first to last
    if (shape.size() == rank_of_2d_kernel) {
      if (named_->kernel_axes == "frequency_time") std::swap(axes[1], axes[2]);
      if (named_->kernel_axes.empty() && shape[2] * shape[3] > 1) {
        throw Error(fmt::format(R"({} is a 2-D kernel of {}; say whether its last axes are kernel_axes = )"
                                R"("time_frequency" or "frequency_time", as its network's input had them)",
                                name, shape));
      }
    }
    // A matrix that is not called a weight may be no layer's, and a node that joins a 1-D convolution to other layers
    // may keep its kernel in an order of its own.
    const bool is_unusual =
        choice != nullptr &&
        (shape.size() == 3 || (shape.size() == 2 && !name.ends_with("weight") && name == choice->name));
    if (is_unusual && weight.shape.front() == weight.shape.back() && weight.shape.front() > 1) {
      throw Error(fmt::format(R"({0} of {1} fits {2} in more than one order; give one, as in tensors = {{ {2} = )"
                              R"({{ name = "...", axes = {3} }} }}, which moves outputs from first to last)",
                              name, shape, weight.name, axes));
    }
    return axes;
  }

  const NamedTensors* named_;
  const TensorFile* file_;
  bool has_norm_, has_kernel_;
  std::string kernel_name_;  // in the file
  std::set<std::string> used_, prefixes_;
};

std::vector<Buffer> read_named(const NamedTensors& named, const std::vector<WeightInfo>& weights,
                               OpenTensorFiles& files) {
  std::vector<std::string> names(weights.size());
  std::ranges::transform(weights, names.begin(), &WeightInfo::name);
  for (const std::string& name : std::views::keys(named.choices)) {
    const bool is_layer = !name.empty() && std::ranges::count(names, name, layer_of) > 0;
    const bool is_norm = name == norm_entry && std::ranges::any_of(names, is_of_norm);
    if (!contains(names, name) && !is_layer && !is_norm)
      throw Error(fmt::format("tensors names the weight {}, but the node has {}", name, fmt::join(names, ", ")));
  }
  if (!files.contains(named.file)) files[named.file] = read_pretrained(find_pretrained(named.file, {}));
  TensorReader reader(named, files.at(named.file), names);
  std::vector<Buffer> values;
  values.reserve(weights.size());
  for (const WeightInfo& weight : weights) values.push_back(reader.read(weight));
  if (reader.is_normalized_kernel()) {
    const auto mean = std::ranges::find(names, "mean") - names.begin();
    reader.fold_bias(values[mean].get(), weights[mean].size);
  }
  reader.refuse_leftovers();
  return values;
}

}  // namespace

NamedTensors::NamedTensors(const Value& table, const std::string& name, const WeightKeys& keys)
    : file(keys.pretrained), is_local(false), module(keys.tensor_name(name)), kernel_axes(keys.kernel_axes) {
  for (const fs::path& path : {fs::path(keys.pretrained), keys.folder / keys.pretrained}) {
    if (std::error_code error; !fs::is_regular_file(path, error)) continue;
    file = path.string();
    is_local = true;
  }
  const Value* tensors = table.find("tensors");
  is_asked_for = tensors != nullptr || table.find("pretrained") != nullptr;
  if (tensors == nullptr) return;
  if (tensors->is_table()) {
    for (const Value& entry : tensors->items) choices[entry.key] = tensor_choice(entry, keys);
  } else {
    module = keys.tensor_name(tensors->string());
  }
}

std::vector<Buffer> GivenWeights::read(const std::vector<WeightInfo>& weights, OpenTensorFiles& files) const {
  if (named) return read_named(*named, weights, files);
  std::vector<Buffer> values;
  for (const WeightInfo& weight : weights) {
    const auto stored = tensors.find(weight.name);
    if (stored == tensors.end() || stored->second.shape != weight.shape) {
      throw Error(fmt::format("needs {} of shape {}, but its model has {}", weight.name, weight.shape,
                              stored == tensors.end() ? "none" : fmt::to_string(stored->second.shape)));
    }
    values.push_back(stored->second.values);
  }
  return values;
}

std::string GivenWeights::digest() const {
  if (!named) return TensorFile{{}, tensors}.checksum("");
  std::string text =
      fmt::format("{} {} {}", find_pretrained(named->file, {}).sha256, named->module, named->kernel_axes);
  for (const auto& [weight, choice] : named->choices)
    text += fmt::format("\n{} {} {} {} {}", weight, choice.name, choice.fill.value_or(0), choice.axes, choice.rows);
  return text;
}

GivenWeights GivenWeights::with_classes(const std::vector<Index>& order) const {
  GivenWeights ordered = *this;
  for (const auto& [name, axis] : class_axes) {
    StoredTensor& tensor = ordered.tensors.at(name);
    const Index size = checked_size(tensor.shape), classes = std::ssize(order);
    const Index inner = checked_size(Shape(tensor.shape.begin() + static_cast<Index>(axis) + 1, tensor.shape.end()));
    const Buffer values = make_buffer(size);
    for (Index row = 0; row < size / inner; ++row) {
      const Index from = row - row % classes + order[row % classes];
      std::copy_n(&tensor.values[from * inner], inner, &values[row * inner]);
    }
    tensor.values = values;
  }
  return ordered;
}

}  // namespace sonoflow
