// A pretrained network's layers, as a file in graphs/networks/ describes them.
#pragma once

#include <array>
#include <sonoflow/spec.hpp>

namespace sonoflow::nodes {

struct MapShape {
  Index rows = 0, columns = 0, channels = 0;

  Index size() const { return rows * columns * channels; }
  bool operator==(const MapShape&) const = default;
};

struct Layer {
  enum class Type : std::uint8_t { image, conv, dense, max_pool, mean, lrn };

  std::string name;
  Type type = Type::image;
  int input = -1, residual = -1;       // earlier layers
  std::vector<std::string> tensors{};  // what its weights' names start with, in the files that it accepts
  std::string norm{};                  // the same for a batch norm that follows, if one does
  Index kernel = 1, stride = 1, padding = 0, groups = 1;
  bool relu = false;
  MapShape shape{};  // of its output

  bool is_vector() const { return type == Type::dense || type == Type::mean; }
};

struct Architecture {
  /// Keeps the layers up to `last`, or to the file's own output if that is empty.
  Architecture(const std::string& path, Index rows, Index columns, const std::string& last);

  std::string weights;  // its usual ones; may be empty
  /// An input channel is (colour - mean) / deviation, for colours from 0 to 1.
  std::array<double, 3> mean{}, deviation{};
  bool bgr = false;           // the channels are then reversed
  std::vector<Layer> layers;  // the first is the image

  Index macs() const;
};

}  // namespace sonoflow::nodes
