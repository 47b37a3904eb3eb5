#pragma once

#include <cmath>
#include <iterator>
#include <sonoflow/clip_description.hpp>
#include <sonoflow/node.hpp>
#include <sstream>

#include "nodes/io/npy_array.hpp"
#include "nodes/io/samples.hpp"
#include "nodes/kernels/vector/feature_axes.hpp"

namespace sonoflow::nodes {

struct ReadNpy {
  static constexpr Info info{.name = "read_npy",
                             .summary = "Reads NumPy arrays, such as stored embeddings. Each row is a clip.",
                             .role = SONO_READER,
                             .extensions = "npy"};

  std::string axes = "feature";
  std::vector<Index> shape;
  double seconds = 1;

  void parameters(Parameters& p) {
    p.add("axes", axes,
          "Names of the array's last axes, which make up a row, with spaces between. Any axes before them count rows.");
    p.add("shape", shape, "Sizes of those axes. Empty: each file's own, or in training the commonest.").range(1, 1e9);
    p.add("seconds", seconds, "How long a row lasts, for the times in tables.").unit("s").range(1e-6, 86'400);

    std::istringstream words(axes);
    names_.assign(std::istream_iterator<std::string>(words), {});
    const auto is_unusable = [&](const std::string& name) {
      return std::ranges::count(names_, name) > 1 || name.find(',') != std::string::npos;
    };
    if (names_.empty() || names_.size() > SONO_MAX_AXES || std::ranges::any_of(names_, is_unusable))
      fail("axes is \"", axes, "\", but must be 1 to ", SONO_MAX_AXES, " different names with only spaces between");
    if (!shape.empty() && shape.size() != names_.size())
      fail("shape has ", shape.size(), " size(s), but axes names ", names_.size());
  }

  /// A row is a step, and its values stand for the channels.
  sono_media probe(Host host, const char* path) const {
    const NpyArray array{InputFile(path)};
    if (array.has_trailing_bytes()) host.warn(path, ": has bytes after its first array, and they are not read");
    const Index row_size = row_spec(row_shape(array)).size();
    return {.rate = 1, .channels = row_size, .length = array.size() / row_size};
  }

  static sono_layout plan(const sono_media& media) {
    return {.rate = 1, .channels = 0, .length = media.length, .clip_length = 1};
  }

  void describe(const char* path, const sono_media& /*media*/, ClipDescription& clips) const {
    constexpr Index typical_size = 64;
    clips.set_step_seconds(seconds);
    if (path == nullptr)
      return clips.set_spec(row_spec(shape.empty() ? std::vector(names_.size(), typical_size) : shape));
    const Spec found = row_spec(row_shape(NpyArray(InputFile(path))));
    if (!shape.empty() && found != row_spec(shape)) {
      fail("has rows of ", found, ", but the reader needs ", row_spec(shape),
           "; its shape comes from the graph, or else from the training files");
    }
    clips.set_spec(found);
  }

  void read(Host /*host*/, const char* path, const sono_media& media, Index row, Tensor values) const {
    const NpyArray array{InputFile(path)};
    if (row_spec(row_shape(array)).size() != values.size() || array.size() / values.size() != media.length)
      fail("changed while it was being read");
    array.read_row(row, values.rank, values.data);
    if (std::all_of(values.data, values.data + values.size(), [](float value) { return std::isnan(value); })) {
      fail("row ", row, " holds NaN throughout, as a gate leaves for a clip that it drops; write the arrays without ",
           "the gate, or remove those rows");
    }
    if (!std::isfinite(kernels::peak(values.data, values.size())))
      fail("row ", row, " holds NaN, infinity, or a number beyond the range of float32");
  }

 private:
  std::vector<Index> row_shape(const NpyArray& array) const {
    const std::vector<Index>& sizes = array.shape();
    if (sizes.size() < names_.size())
      fail("holds an array with ", sizes.size(), " axes, but the reader's axes are \"", axes, "\"");
    return {sizes.end() - std::ssize(names_), sizes.end()};
  }

  /// The row's time is shared evenly among its segments, and theirs among the frames.
  Spec row_spec(const std::vector<Index>& sizes) const {
    Spec spec;
    for (std::size_t i = 0; i < names_.size(); ++i) spec.axes.push_back({names_[i], sizes[i]});
    double span = seconds;
    for (Axis& axis : spec.axes) {
      if (!kernels::is_sequence(axis)) continue;
      axis.step = span / static_cast<double>(axis.size);
      span = axis.step;
    }
    return spec;
  }

  std::vector<std::string> names_;
};

}  // namespace sonoflow::nodes
