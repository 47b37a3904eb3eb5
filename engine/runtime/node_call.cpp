#include "engine/runtime/node_call.hpp"

#include <boost/container/small_vector.hpp>
#include <sonoflow/random.hpp>

#include "engine/plugins/gate.hpp"
#include "engine/runtime/vector_math.hpp"

namespace sonoflow {
namespace {

/// Clips whose weight gradients are summed together, at most this many groups to a batch. It is a
/// constant so that the sums do not depend on the number of threads.
constexpr Index gradient_groups = 16;

Buffer allocate_zeros(const sono_host& host, Index count) {
  const Buffer buffer = allocate(host, count);
  std::fill_n(buffer.get(), count, 0.0F);
  return buffer;
}

/// The arguments for one part of a batch: one clip or, for a whole-batch node, all of it.
class Arguments {
 public:
  Arguments(NodeCall& call, Index part) : part_(part), whole_(call.instance->type().has(SONO_WHOLE_BATCH)) {
    inputs_ = views(call.inputs);
    outputs_ = views(call.outputs);
    raw_.host = call.host;
    raw_.inputs = inputs_.data();
    raw_.input_count = static_cast<int>(inputs_.size());
    raw_.outputs = outputs_.data();
    raw_.weights = call.weights.data();
    raw_.targets = view(call.targets);
    raw_.output_targets = view(call.output_targets);
    raw_.bound = call.bound;
    raw_.state = call.states.empty() ? nullptr : call.states[part].get();
    raw_.training = call.training ? 1 : 0;
    raw_.calibration_batch = call.calibration_batch;
    raw_.random_key = derive_key(call.random_key, part);
    kept_ = &call.kept.at(part);
    raw_.context = this;
    raw_.keep = [](void* context, std::size_t bytes) -> void* {
      const Arguments& self = *static_cast<Arguments*>(context);
      Buffer& kept = *self.kept_;
      if (!kept) kept.reset(static_cast<float*>(self.raw_.host->allocate(bytes)), self.raw_.host->release);
      return kept.get();
    };
  }

  const sono_call* raw() const { return &raw_; }

  const sono_call* with_gradients(const std::vector<Batch>& outputs, const std::vector<Batch>& inputs,
                                  float* const* weights) {
    output_gradients_ = views(outputs);
    input_gradients_ = views(inputs);
    raw_.output_gradients = output_gradients_.data();
    raw_.input_gradients = input_gradients_.data();
    raw_.weight_gradients = weights;
    return &raw_;
  }

 private:
  using Views = boost::container::small_vector<sono_tensor, 2>;

  sono_tensor view(const Batch& batch) const { return whole_ ? batch.all() : batch.view(part_, 1); }

  Views views(const std::vector<Batch>& batches) const {
    Views all;
    for (const Batch& batch : batches) all.push_back(view(batch));
    return all;
  }

  Index part_;
  bool whole_;
  Buffer* kept_ = nullptr;
  Views inputs_, outputs_, output_gradients_, input_gradients_;
  sono_call raw_{};
};

}  // namespace

Buffer allocate(const sono_host& host, Index count) {
  void* memory = host.allocate(static_cast<std::size_t>(count) * sizeof(float));
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<float*>(memory), host.release};
}

void NodeCall::forward(Index length) {
  const bool whole = instance->type().has(SONO_WHOLE_BATCH);
  const Index clips = inputs.at(0).clips();
  if (whole) std::ranges::transform(inputs, inputs.begin(), &Batch::contiguous);
  outputs.clear();
  for (const Spec& spec : prepared->outputs) {
    const Tensor shape = shape_of(spec, length, clips);
    outputs.emplace_back(shape, allocate(*host, shape.size()));
  }
  kept.assign(whole ? 1 : clips, nullptr);
  const Index state_size = ceil_div(static_cast<Index>(prepared->state_bytes), sizeof(float));
  while (state_size > 0 && states.size() < kept.size()) states.push_back(allocate_zeros(*host, state_size));
  parallel_for(std::ssize(kept),
               [&](Index part) { instance->call(&sono_node_type::forward, Arguments(*this, part).raw()); });
}

void NodeCall::backward(const std::vector<Batch>& output_gradients, const std::vector<Batch>& input_gradients,
                        const std::vector<float*>& weight_gradients) {
  const Index parts = std::ssize(kept);
  const Index group_size = weight_gradients.empty() ? 1 : ceil_div(parts, gradient_groups);
  const std::size_t weight_count = prepared->weights.size();
  std::vector<std::vector<Buffer>> sums(ceil_div(parts, group_size));  // group 0 adds to the result itself
  parallel_for(std::ssize(sums), [&](Index group) {
    std::vector<float*> gradients = weight_gradients;
    gradients.resize(weight_count);
    for (std::size_t w = 0; group > 0 && w < weight_gradients.size(); ++w) {
      gradients[w] =
          sums[group]
              .emplace_back(gradients[w] != nullptr ? allocate_zeros(*host, prepared->weights[w].size) : nullptr)
              .get();
    }
    for (Index part = group * group_size; part < std::min(parts, (group + 1) * group_size); ++part) {
      instance->call(&sono_node_type::backward,
                     Arguments(*this, part).with_gradients(output_gradients, input_gradients, gradients.data()));
    }
  });
  for (std::size_t w = 0; sums.size() > 1 && w < weight_gradients.size(); ++w) {
    if (weight_gradients[w] == nullptr) continue;
    for_each_chunk(prepared->weights[w].size, [&](Index first, Index count) {
      for (std::size_t group = 1; group < sums.size(); ++group)
        add(&sums[group][w][first], weight_gradients[w] + first, count);
    });
  }
}

void NodeCall::observe(double* sums) {
  kept.assign(1, nullptr);
  instance->call(&sono_node_type::observe, Arguments(*this, 0).raw(), sums);
}

bool NodeCall::keeps_clip() {
  kept.assign(1, nullptr);
  std::int32_t keeps = 1;
  instance->call(gate_functions_of(instance->type()).keeps_clip, Arguments(*this, 0).raw(), &keeps);
  return keeps != 0;
}

}  // namespace sonoflow
