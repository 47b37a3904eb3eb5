#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "nodes/cnn/frozen_network.hpp"

namespace sonoflow::nodes {

struct Cnn {
  static constexpr Info info{
      .name = "cnn",
      .summary =
          "A frozen pretrained network, cut at a layer: images of [..., colour, row, column] become "
          "[..., feature], or [..., channel, row, column] at a layer that is still a map."};

  std::string network = "vgg16";
  std::string weights;
  std::string layer;
  bool relu = false;
  std::string precision = "f32";

  void parameters(Parameters& p) {
    p.add("network", network, "alexnet, alexnet-caffe, vgg16, vgg19, resnet18, resnet50, or a file like theirs.");
    p.add("weights", weights,
          "A safetensors or ONNX file, or a model's name on huggingface.co; empty for the network's usual ones.");
    p.add("layer", layer, "The last layer to run; empty for the network's usual one, such as fc7.");
    p.add("relu", relu, "Whether that layer keeps its ReLU.");
    p.add("precision", precision, "bf16 applies to the layers where it is faster and keeps the features.")
        .words("f32 bf16");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (!spec.ends_with({"colour", "row", "column"}))
      fail("needs images of [..., colour, row, column], but got ", spec, "; add an image node");
    file_ = setup.find_file("networks", network);
    Architecture& architecture = architecture_.emplace(file_, spec.axis("row").size, spec.axis("column").size, layer);
    Layer& last = architecture.layers.back();
    last.relu = last.relu && relu;
    spec.axes.resize(spec.rank() - 3);
    setup.set_macs(spec.size() * architecture.macs());
    if (last.is_vector()) {
      spec.axes.push_back({"feature", last.shape.channels});
    } else {
      spec.axes.insert(spec.axes.end(),
                       {{"channel", last.shape.channels}, {"row", last.shape.rows}, {"column", last.shape.columns}});
    }
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void load(Setup& setup) {
    if (!architecture_) return;
    const std::string& name = weights.empty() ? architecture_->weights : weights;
    if (name.empty()) fail("the network ", network, " has no usual weights; set `weights` to a safetensors file");
    const MapShape& image = architecture_->layers[0].shape;
    const std::string key = message(setup.open_weights(name), ' ', image.rows, ' ', image.columns, ' ', relu, ' ',
                                    precision, ' ', architecture_->layers.size(), ' ', file_);
    // Branches, and the copies of a graph for each sample rate, share one copy of the weights.
    static std::mutex mutex;
    static std::map<std::string, std::weak_ptr<const FrozenNetwork>> loaded;
    const std::scoped_lock lock(mutex);
    frozen_ = loaded[key].lock();
    if (frozen_) return;
    frozen_ = std::make_shared<FrozenNetwork>(setup, *architecture_, kernels::choose_precision(setup, precision));
    loaded[key] = frozen_;
  }

  void forward(const Call& call) const {
    (*frozen_)(call, call.input().around(-3).outer, call.input().data, call.output().data);
  }

 private:
  std::string file_;
  std::optional<Architecture> architecture_;
  std::shared_ptr<const FrozenNetwork> frozen_;
};

}  // namespace sonoflow::nodes
