#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/nodes/node_under_test.hpp"
#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

/// [channel][row][column], square.
struct Map {
  Index channels, side;
  Doubles values = Doubles(channels * side * side);

  double at(Index channel, Index row, Index column, double outside = 0) const {
    return std::min(row, column) < 0 || std::max(row, column) >= side ? outside
                                                                      : values[(channel * side + row) * side + column];
  }

  static Map from(Index channels, Index side, const std::function<double(Index, Index, Index)>& value) {
    Map map{channels, side};
    for (Index i = 0; i < std::ssize(map.values); ++i)
      map.values[i] = value(i / (side * side), i / side % side, i % side);
    return map;
  }
};

const StoredTensor& tensor(const std::string& name) {
  static const TensorFile file = small_network_weights(1);
  return file.tensors.at(name);
}

Map convolve(const Map& x, const std::string& weights, const std::string& bias, Index kernel, Index stride,
             Index padding) {
  const StoredTensor& stored = tensor(weights);
  const Index outputs = stored.shape[0], depth = checked_size(stored.shape) / outputs / (kernel * kernel),
              groups = x.channels / depth;
  const Doubles w = to_doubles(stored.values.get(), checked_size(stored.shape));
  const Doubles b = bias.empty() ? Doubles(outputs) : to_doubles(tensor(bias).values.get(), outputs);
  return Map::from(outputs, (x.side + 2 * padding - kernel) / stride + 1, [&](Index out, Index row, Index column) {
    double sum = b[out];
    const double* weight = &w[out * depth * kernel * kernel];
    for (Index in = 0; in < depth; ++in) {
      for (Index r = 0; r < kernel; ++r) {
        for (Index c = 0; c < kernel; ++c)
          sum += *weight++ *
                 x.at(out / (outputs / groups) * depth + in, row * stride + r - padding, column * stride + c - padding);
      }
    }
    return sum;
  });
}

Map normalized(const Map& x, const std::string& name) {
  return Map::from(x.channels, x.side, [&](Index c, Index row, Index column) {
    const auto of = [&](const char* part) { return double{tensor(name + part).values[c]}; };
    return (x.at(c, row, column) - of(".running_mean")) / std::sqrt(of(".running_var") + 1e-5) * of(".weight") +
           of(".bias");
  });
}

Map relu(Map x, const Map* added = nullptr) {
  for (std::size_t i = 0; i < x.values.size(); ++i)
    x.values[i] = std::max(x.values[i] + (added != nullptr ? added->values[i] : 0), 0.0);
  return x;
}

Map pooled(const Map& x, Index kernel, Index padding, Index side) {
  return Map::from(x.channels, side, [&](Index c, Index row, Index column) {
    double maximum = -HUGE_VAL;
    for (Index i = 0; i < kernel * kernel; ++i)
      maximum =
          std::max(maximum, x.at(c, 2 * row + i / kernel - padding, 2 * column + i % kernel - padding, -HUGE_VAL));
    return maximum;
  });
}

Map local_response(const Map& x) {
  return Map::from(x.channels, x.side, [&](Index c, Index row, Index column) {
    double sum = 0;
    for (Index near = std::max<Index>(c - 2, 0); near <= std::min(c + 2, x.channels - 1); ++near)
      sum += std::pow(x.at(near, row, column), 2);
    return x.at(c, row, column) / std::pow(1 + 1e-4 / 5 * sum, 0.75);
  });
}

Doubles small_network_up_to(const std::string& layer, const Doubles& image) {
  Map x = Map::from(3, 50, [&](Index c, Index row, Index column) {
    return (image[((2 - c) * 50 + row) * 50 + column] - (0.6 - 0.1 * double(c))) / (0.4 - 0.1 * double(c));
  });
  x = convolve(relu(normalized(convolve(x, "first.weight", "", 3, 1, 1), "first_norm")), "wide.weight", "wide.bias", 3,
               1, 1);
  if (layer == "wide") return x.values;
  x = relu(convolve(local_response(pooled(relu(x), 2, 0, 25)), "grouped_w_0", "grouped_b_0", 5, 2, 1));
  if (layer == "five") return convolve(x, "five.weight", "five.bias", 5, 1, 2).values;
  x = pooled(x, 3, 0, 6);
  const Map skip = convolve(x, "skip.weight", "skip.bias", 1, 1, 0);
  x = relu(normalized(convolve(x, "block.weight", "", 3, 1, 1), "block_norm"), &skip);
  x = pooled(relu(convolve(x, "joined.weight", "joined.bias", 1, 1, 0), &skip), 3, 1, 3);
  if (layer == "mean")
    return by_rows(x.values, 9,
                   [](const Doubles& map) { return Doubles{std::accumulate(map.begin(), map.end(), 0.0) / 9}; });
  return relu(convolve(x, "fc.weight", "fc.bias", 3, 1, 0)).values;
}

auto up_to(const std::string& layer) {
  return [=](const Given& given) {
    static std::map<std::pair<std::string, Doubles>, Doubles> known;  // the reference is slow, and the inputs repeat
    return by_rows(given.x(), 3 * 50 * 50, [&](const Doubles& image) {
      Doubles& features = known[{layer, image}];
      if (features.empty()) features = small_network_up_to(layer, image);
      return features;
    });
  };
}

}  // namespace

std::vector<Case> cnn_cases() {
  static const Workspace space;
  if (!fs::exists(space / "small.toml")) write_small_network(space);
  const std::string files =
      fmt::format("network = '{}', weights = '{}'", space / "small.toml", space / "small.safetensors");
  const Spec image{{{"colour", 3}, {"row", 50}, {"column", 50}}, "rgb"};
  Spec images = image;
  images.axes.insert(images.axes.begin(), {"segment", 2});
  return {
      {"cnn", files + ", relu = true", {images}, "[segment 2, feature 260]", up_to("fc")},
      {"cnn", files + ", relu = true, precision = 'bf16'", {image}, "[feature 260]", up_to("fc"), false, 0.02},
      {"cnn", files + ", layer = 'mean'", {image}, "[feature 64]", up_to("mean")},
      {"cnn", files + ", layer = 'wide'", {image}, "[channel 64, row 50, column 50]", up_to("wide"), false, 3e-5},
      {"cnn", files + ", layer = 'five'", {image}, "[channel 64, row 12, column 12]", up_to("five"), false, 3e-5},
  };
}

}  // namespace sonoflow::testing
