// What a node's methods receive. <sonoflow/plugin.hpp> lists the methods.
#pragma once

#include <sonoflow/abi.h>

#include <sonoflow/host.hpp>
#include <sonoflow/parameters.hpp>
#include <sonoflow/random.hpp>
#include <sonoflow/tensor.hpp>
#include <string_view>
#include <vector>

namespace sonoflow {

/// A node's `static constexpr Info info`.
struct Info {
  const char* name = "";
  const char* summary = "";
  sono_role role = SONO_TRANSFORM;
  std::uint32_t traits = 0;  // of sono_trait
  int min_inputs = 1;
  int max_inputs = 1;
  const char* extensions = "";
};

/// A node's weights, in the order of its `add_weight` calls.
using Weights = float* const*;

class Setup : public Host {
 public:
  explicit Setup(sono_setup& raw) : Host(raw.host), raw_(&raw) {
    for (int i = 0; i < raw.input_count; ++i) inputs_.push_back(from_abi(raw.inputs[i], raw.input_origins[i]));
  }

  const Spec& input(int i = 0) const { return inputs_.at(i); }
  const std::vector<Spec>& inputs() const { return inputs_; }

  /// Whether a random node is being prepared for training steps, where its output may have another shape.
  bool training() const { return raw_->training != 0; }

  /// The number of labels in the training data.
  Index class_count() const {
    if (raw_->class_count == 0) fail("needs the labels of a data set; train this graph, then run the model");
    return raw_->class_count;
  }

  /// Other nodes read the first output as "node", and later ones as "node:port".
  void add_output(const Spec& spec, const char* port = "") {
    const SpecView view(spec);
    const sono_spec raw = view.raw();
    raw_->add_output(raw_->context, port, &raw);
    raw_->set_origins(raw_->context, view.origins());
  }

  void add_weight(const std::string& name, const std::vector<Index>& shape, sono_weight_kind kind = SONO_LEARNED) {
    raw_->add_weight(raw_->context, name.c_str(), shape.data(), static_cast<int>(shape.size()), kind);
  }

  /// The path of a TOML file, given as a path or as a name in one of the bundled graphs' folders.
  std::string find_file(const char* folder, const std::string& name) const {
    const char* path = nullptr;
    if (const sono_error error = raw_->find_file(raw_->context, folder, name.c_str(), &path)) fail(error);
    return path;
  }

  /// In `load`: opens pretrained weights for `find_tensor`, and gives their SHA-256.
  std::string open_weights(const std::string& name) const {
    const char* hash = nullptr;
    if (const sono_error error = raw_->open_weights(raw_->context, name.c_str(), &hash)) fail(error);
    return hash;
  }

  /// The path of pretrained weights that the node reads itself. A model accepts only the same ones.
  std::string find_weights(const std::string& name) const {
    const char* path = nullptr;
    if (const sono_error error = raw_->find_weights(raw_->context, name.c_str(), &path)) fail(error);
    return path;
  }

  /// False if the weights have none of that name.
  Tensor find_tensor(const std::string& name) const { return raw_->find_tensor(raw_->context, name.c_str()); }

  /// Says that the node is local in time, so that long files can pass through it in blocks. Along
  /// `axis`, output step t needs input steps [t * hop - before, (t + 1) * hop + after); along any
  /// other axis whose length is not known, only step t.
  void set_local(std::string_view axis = "", Index hop = 1, Index before = 0, Index after = 0) {
    const bool along = input().find(axis) >= 0 && input().axis(axis).size == any_length;
    raw_->hop = along ? hop : 1;
    raw_->before = along ? before : 0;
    raw_->after = along ? after : 0;
  }

  /// Makes the node carry `count` values of T along time, from one stretch of a file to the next. See `Call::state`.
  template <class T = float>
  void set_state(Index count) {
    raw_->state_bytes = static_cast<std::size_t>(count) * sizeof(T);
  }
  /// `uses` is any of sono_target_use.
  void use_targets(std::uint32_t uses) { raw_->target_use = uses; }

  void set_macs(Index per_clip) { raw_->macs = per_clip; }
  /// Makes the node fitted: `observe` gets this many sums.
  void set_statistic_count(Index count) { raw_->statistic_count = count; }

 private:
  sono_setup* raw_;
  std::vector<Spec> inputs_;
};

class Call : public Host {
 public:
  explicit Call(const sono_call& raw) : Host(raw.host), raw_(&raw) {}

  int input_count() const { return raw_->input_count; }
  Tensor input(int i = 0) const { return raw_->inputs[i]; }
  Tensor output(int i = 0) const { return raw_->outputs[i]; }
  float* weight(int i = 0) const { return raw_->weights[i]; }
  Weights weights() const { return raw_->weights; }
  Tensor targets() const { return raw_->targets; }
  /// To fill, with SONO_CHANGES_TARGETS; false if none are wanted.
  Tensor output_targets() const { return raw_->output_targets; }
  /// What the node's `bind` returned for these weights. Null while they may still change, or if `backward` follows.
  template <class T>
  const T* bound() const {
    return static_cast<const T*>(raw_->bound);
  }
  /// To read and update. It is zero at the start of a file, and otherwise as the steps just before these left it.
  template <class T = float>
  T* state() const {
    return static_cast<T*>(raw_->state);
  }
  bool training() const { return raw_->training != 0; }
  int calibration_batch() const { return raw_->calibration_batch; }
  std::uint64_t random_key() const { return raw_->random_key; }

  Tensor output_gradient(int i = 0) const { return raw_->output_gradients[i]; }
  /// To overwrite; false if it is not wanted.
  Tensor input_gradient(int i = 0) const { return raw_->input_gradients[i]; }
  /// To add to; null if it is not wanted.
  float* weight_gradient(int i = 0) const { return raw_->weight_gradients[i]; }

  /// Memory that `forward` fills and `backward` gets again by the same call. Once in each.
  float* keep(Index count) const {
    void* memory = raw_->keep(raw_->context, static_cast<std::size_t>(count) * sizeof(float));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<float*>(memory);
  }

 private:
  const sono_call* raw_;
};

class Record : public sono_record {
 public:
  explicit Record(const sono_record& raw) : sono_record(raw) {}

  Host services() const { return host; }
  Spec described() const { return from_abi(*spec, origins); }
  Tensor values() const { return tensor; }
  void emit(std::string_view bytes) const { write(context, bytes.data(), bytes.size()); }
  void emit_header(std::string_view bytes) const { write_header(context, bytes.data(), bytes.size()); }
};

}  // namespace sonoflow
