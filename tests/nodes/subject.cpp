#include "tests/nodes/subject.hpp"

#include <algorithm>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {

GraphNode make_node(const std::string& type, const std::string& settings) {
  const NodeType* found = registry().find(type);
  REQUIRE(found != nullptr);
  return {type, "test", found,
          check_settings(found->declared(), parse_toml("node = {" + settings + "}", "test")["node"], type)};
}

Doubles to_doubles(const float* values, Index count) { return {values, values + count}; }
Doubles to_doubles(const Batch& batch) { return to_doubles(batch.all().data, batch.size()); }

Subject::Subject(const std::string& type, const std::string& settings, const std::vector<Spec>& specs, Index clips,
                 const std::string& open_axis)
    : node(make_node(type, settings)),
      instance(*node.type, node.settings),
      targets({{{"class", case_classes}}}, 0, clips),
      specs_(specs) {
  std::vector<Spec> declared = specs;
  for (Spec& spec : declared) {
    const bool positive = spec.quantity == "power" || spec.quantity == "magnitude" || spec.quantity == "probability";
    const Tensor input = inputs.emplace_back(spec, 0, clips).all();
    for (Index i = 0; i < input.size(); ++i)
      input[i] = float(positive ? random_.uniform(0.01, 1) : random_.normal() + 0.3);
    if (spec.find(open_axis) >= 0) length_ = std::exchange(spec.axis(open_axis).size, any_length);
  }
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = float(random_.uniform());
  prepared = instance.prepare(declared, case_classes);
  instance.load(prepared);
  if (length_ > 0) instance.call(&sono_node_type::output_length, length_, &length_);

  for (const WeightInfo& weight : prepared.weights) weights.push_back(make_zeros(weight.size));
  if (!weights.empty()) instance.call(&sono_node_type::initialize, pointers_to(weights).data(), std::uint64_t{1});
  // Starting values such as 0 and 1 would hide mistakes. Some scales turn negative; no variance does.
  for (std::size_t w = 0; w < weights.size(); ++w) {
    const WeightInfo& weight = prepared.weights[w];
    for (Index i = 0; i < weight.size; ++i)
      weights[w][i] += float(random_.uniform(weight.kind == SONO_STATE ? 0 : -1.3, 0.5));
  }
}

Subject::Run Subject::forward(bool training, int calibration_batch) const {
  Run run;
  for (std::size_t w = 0; w < weights.size(); ++w)
    run.weights.push_back(make_copy(weights[w].get(), prepared.weights[w].size));
  run.call = {&instance, &prepared, inputs, pointers_to(run.weights), targets, training, 5, calibration_batch};
  run.call.forward(length_);
  return run;
}

std::vector<Doubles> Subject::backward(Run& run, const Batch& output_gradient, bool inputs_wanted,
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
  run.call.backward({output_gradient}, input_gradients, pointers_to(sums));

  std::vector<Doubles> gradients(inputs.size() + weights.size());
  std::ranges::transform(input_gradients, gradients.begin(), [](const Batch& batch) { return to_doubles(batch); });
  for (std::size_t w = 0; w < sums.size(); ++w) {
    if (sums[w]) gradients[inputs.size() + w] = to_doubles(sums[w].get(), prepared.weights[w].size);
  }
  return gradients;
}

void Subject::fit() {
  if (!prepared.is_fitted()) return;
  Doubles sums(prepared.statistic_count);
  const Batch& all = inputs[0];
  for (Index clip = 0; clip < all.clips(); ++clip) {
    const Batch one(specs_[0], {make_copy(all.view(clip, 1).data, all.size() / all.clips())});
    NodeCall{&instance, &prepared, {one}, pointers_to(weights)}.observe(sums.data());
  }
  instance.call(&sono_node_type::fit, sums.data(), pointers_to(weights).data());
}

Batch Subject::random_like(const Batch& batch) {
  Batch result = batch.similar();
  random_.fill(result.all().data, result.size(), 1);
  return result;
}

Given Subject::given(bool training, const Batch& actual) const {
  Given given{targets.clips(), {}, {}, to_doubles(targets), training, to_doubles(actual)};
  for (const Batch& input : inputs) given.inputs.push_back(to_doubles(input));
  for (std::size_t w = 0; w < weights.size(); ++w)
    given.weights.push_back(to_doubles(weights[w].get(), prepared.weights[w].size));
  return given;
}

}  // namespace sonoflow::testing
