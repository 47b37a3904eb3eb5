#include "engine/check/node_under_test.hpp"

#include <algorithm>

namespace sonoflow::check {

Doubles to_doubles(const float* values, Index count) { return {values, values + count}; }
Doubles to_doubles(const Batch& batch) { return to_doubles(batch.all().data, batch.size()); }

Doubles to_doubles(const std::vector<Batch>& batches) {
  Doubles all;
  for (const Batch& batch : batches) all.insert(all.end(), batch.all().data, batch.all().data + batch.size());
  return all;
}

bool is_positive(const Spec& spec) {
  return spec.quantity == "power" || spec.quantity == "magnitude" || spec.quantity == "probability" ||
         spec.quantity == "rgb";
}

NodeUnderTest::NodeUnderTest(const Trial& trial, Index clips, const std::string& open_axis)
    : instance(*trial.node.type, trial.node.settings, trial.node.files),
      targets({{{"class", trial.classes}}}, 0, clips),
      specs_(trial.inputs) {
  std::vector<Spec> declared = specs_;
  for (Spec& spec : declared) {
    const Tensor input = inputs.emplace_back(spec, 0, clips).all();
    for (Index i = 0; i < input.size(); ++i)
      input[i] = static_cast<float>(is_positive(spec) ? random_.uniform(0.01, 1) : random_.normal() + 0.3);
    if (spec.find(open_axis) >= 0) length_ = std::exchange(spec.axis(open_axis).size, any_length);
  }
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = static_cast<float>(random_.uniform());
  prepared = instance.prepare(declared, trial.classes);
  instance.load(prepared);
  if (length_ > 0) instance.call(&sono_node_type::output_length, length_, &length_);

  for (const WeightInfo& weight : prepared.weights) weights.push_back(make_zeros(weight.size));
  if (weights.empty()) return;
  instance.call(&sono_node_type::initialize, pointers_to(weights).data(), std::uint64_t{1});
  // Starting values such as 0 and 1 would hide mistakes. No state, such as a variance, turns negative.
  for (std::size_t w = 0; w < weights.size(); ++w) {
    const WeightInfo& info = prepared.weights[w];
    for (float& weight : std::span(weights[w].get(), info.size)) {
      const double reach = trial.rough_weights ? 1 : 0.1 * std::abs(weight) + 0.01;
      weight += static_cast<float>(reach * random_.uniform(info.kind == SONO_STATE ? 0 : -1.3, 0.5));
    }
  }
  if (!trial.rough_weights) instance.call(&sono_node_type::constrain, pointers_to(weights).data());
}

NodeUnderTest::Run NodeUnderTest::forward(bool training, int calibration_batch) const {
  Run run;
  for (std::size_t w = 0; w < weights.size(); ++w)
    run.weights.push_back(make_copy(weights[w].get(), prepared.weights[w].size));
  const Batch own_targets = targets.similar();  // which a node such as mixup changes
  std::copy_n(targets.all().data, targets.size(), own_targets.all().data);
  run.call = {.instance = &instance,
              .prepared = &prepared,
              .inputs = inputs,
              .weights = pointers_to(run.weights),
              .targets = own_targets,
              .training = training,
              .random_key = 5,
              .calibration_batch = calibration_batch,
              .poisons_outputs = true};
  run.call.forward(length_);
  return run;
}

std::vector<Doubles> NodeUnderTest::backward(Run& run, const std::vector<Batch>& output_gradients, bool inputs_wanted,
                                             bool weights_wanted) const {
  std::vector<Batch> input_gradients;
  for (const Batch& input : inputs) {
    const Tensor gradient = input_gradients.emplace_back(inputs_wanted ? input.similar() : Batch()).all();
    std::fill_n(gradient.data, gradient.size(), NAN);  // it must be overwritten
  }
  std::vector<Buffer> sums;
  for (const WeightInfo& weight : prepared.weights) {
    if (weights_wanted) sums.push_back(weight.kind == SONO_STATE ? nullptr : make_zeros(weight.size));
  }
  run.call.backward(output_gradients, input_gradients, pointers_to(sums));

  std::vector<Doubles> gradients(inputs.size() + weights.size());
  std::ranges::transform(input_gradients, gradients.begin(), [](const Batch& batch) { return to_doubles(batch); });
  for (std::size_t w = 0; w < sums.size(); ++w) {
    if (sums[w]) gradients[inputs.size() + w] = to_doubles(sums[w].get(), prepared.weights[w].size);
  }
  return gradients;
}

void NodeUnderTest::fit() {
  if (!prepared.is_fitted()) return;
  Doubles sums(prepared.statistic_count);
  for (Index clip = 0; clip < targets.clips(); ++clip) {
    NodeCall call{&instance, &prepared, {}, pointers_to(weights)};
    for (std::size_t i = 0; i < inputs.size(); ++i)
      call.inputs.push_back({specs_[i], {make_copy(inputs[i].view(clip, 1).data, specs_[i].size())}});
    call.targets = {{{{"class", targets.all().dim(0)}}}, {make_copy(targets.view(clip, 1).data, targets.all().dim(0))}};
    call.observe(sums.data());
  }
  instance.call(&sono_node_type::fit, sums.data(), pointers_to(weights).data());
}

std::vector<Batch> NodeUnderTest::random_like(const std::vector<Batch>& batches) {
  std::vector<Batch> results;
  for (const Batch& batch : batches) random_.fill(results.emplace_back(batch.similar()).all().data, batch.size(), 1);
  return results;
}

Given NodeUnderTest::given(bool training, const std::vector<Batch>& actual) const {
  Given given{targets.clips(), {}, {}, to_doubles(targets), training, to_doubles(actual)};
  for (const Batch& input : inputs) given.inputs.push_back(to_doubles(input));
  for (std::size_t w = 0; w < weights.size(); ++w)
    given.weights.push_back(to_doubles(weights[w].get(), prepared.weights[w].size));
  return given;
}

void NodeUnderTest::assign(const Given& values) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  for (std::size_t i = 0; i < inputs.size(); ++i)
    std::ranges::transform(values.inputs[i], inputs[i].all().data, narrow);
  for (std::size_t w = 0; w < weights.size(); ++w) std::ranges::transform(values.weights[w], weights[w].get(), narrow);
}

}  // namespace sonoflow::check
