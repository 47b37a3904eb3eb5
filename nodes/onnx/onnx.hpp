#pragma once

#include <onnxruntime_cxx_api.h>

#include <numeric>
#include <sonoflow/node.hpp>

#include "nodes/onnx/cut_model.hpp"

namespace sonoflow::nodes {

struct Onnx {
  static constexpr Info info{
      .name = "onnx",
      .summary =
          "A frozen ONNX model with one float input, whose first axis is the batch. Its other axes take the last ones "
          "here, and the axes before those are kept."};

  std::string model, output;

  void parameters(Parameters& p) {
    p.add("model", model, "The .onnx file.").required();
    p.add("output", output, "The tensor to give, where the model is cut; empty for its first output.");
  }

  void prepare(Setup& setup) {
    open(setup.find_weights(model));
    Spec spec = setup.input();
    take_item_axes(spec);
    // Exporters seldom know the shapes inside a model, so one item is tried.
    const auto zeros = setup.zeros(size_of(input_shape_));
    output_shape_ = run(zeros.get(), 1).GetTensorTypeAndShapeInfo().GetShape();
    if (output_shape_.empty() || output_shape_[0] != 1) fail("the first axis of ", output_name_, " is not the batch");
    const int kept = spec.rank();
    for (std::size_t axis = 1; axis < output_shape_.size(); ++axis) {
      if (output_shape_[axis] != 1) spec.axes.push_back({message("axis_", axis), output_shape_[axis]});
    }
    if (spec.rank() == kept) spec.axes.push_back({"", 1});
    spec.axes.back().name = "feature";
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Index in = size_of(input_shape_), out = size_of(output_shape_);
    call.parallel_pieces(call.input().size() / in, items_per_call_, [&](Index first, Index count) {
      const Ort::Value result = run(&call.input()[first * in], count);
      if (static_cast<Index>(result.GetTensorTypeAndShapeInfo().GetElementCount()) != count * out)
        fail("the size of ", output_name_, " depends on the audio");
      std::copy_n(result.GetTensorData<float>(), count * out, &call.output()[first * out]);
    });
  }

 private:
  static Index size_of(const std::vector<Index>& shape) {
    return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
  }

  void open(const std::string& path) {
    static Ort::Env& environment = *new Ort::Env(ORT_LOGGING_LEVEL_FATAL);  // it must outlive every session
    environment.DisableTelemetryEvents();
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);  // each call stays on its caller's thread
    const std::string bytes = cut_model(path, output);
    session_ = Ort::Session(environment, bytes.data(), bytes.size(), options);
    const auto holds_floats = [](const Ort::TypeInfo& type) {
      return type.GetONNXType() == ONNX_TYPE_TENSOR &&
             type.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
    };
    if (session_.GetInputCount() != 1) fail(model, " needs ", session_.GetInputCount(), " inputs, but gets one");
    if (!holds_floats(session_.GetInputTypeInfo(0)) || !holds_floats(session_.GetOutputTypeInfo(0)))
      fail("the input and output of ", model, " must be float32");
    input_name_ = session_.GetInputNames()[0];
    output_name_ = session_.GetOutputNames()[0];
    input_shape_ = session_.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  }

  /// Removes the axes of one item from `spec`, and settles the model's open sizes. An axis of size 1 may be missing
  /// here.
  void take_item_axes(Spec& spec) {
    std::string wanted;
    for (const Index size : input_shape_)
      wanted += message(wanted.empty() ? "[" : ", ", size < 0 ? "any" : std::to_string(size));
    const auto refuse = [&, given = spec] { fail(model, " needs ", wanted, "], but got ", given); };
    if (input_shape_.size() < 2 || input_shape_[0] > 1) refuse();
    items_per_call_ = input_shape_[0] == 1 ? 1 : 4;
    input_shape_[0] = 1;
    for (std::size_t axis = input_shape_.size() - 1; axis > 0; --axis) {
      Index& size = input_shape_[axis];
      if (size == 1 && (spec.axes.empty() || spec.axes.back().size != 1)) continue;
      if (spec.axes.empty() || (size >= 0 && spec.axes.back().size != any_length && size != spec.axes.back().size))
        refuse();
      size = spec.count(spec.rank() - 1, spec.rank());
      spec.axes.pop_back();
    }
  }

  Ort::Value run(float* items, Index count) const {
    std::vector<Index> shape = input_shape_;
    shape[0] = count;
    const Ort::Value input = Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                                                      items, size_of(shape), shape.data(), shape.size());
    const char *input_name = input_name_.c_str(), *output_name = output_name_.c_str();
    return std::move(session_.Run({}, &input_name, &input, 1, &output_name, 1)[0]);
  }

  mutable Ort::Session session_{nullptr};  // Run is safe on many threads, though not const
  std::string input_name_, output_name_;
  std::vector<Index> input_shape_, output_shape_;  // of one item
  Index items_per_call_ = 1;
};

}  // namespace sonoflow::nodes
