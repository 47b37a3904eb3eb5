#include "engine/check/node_under_test.hpp"

#include <algorithm>

#include "engine/check/guarded_memory.hpp"

namespace sonoflow::check {
namespace {

void require_in_bounds(const Buffer& buffer, const std::string& name) {
  if (was_overrun(buffer)) throw Violation(fmt::format("it writes before the start or past the end of {}", name));
}

/// Of all that a call has allocated itself.
void require_in_bounds(const NodeCall& call) {
  for (const Batch& output : call.outputs) require_in_bounds(output.buffer(), "an output");
  for (const Buffer& kept : call.kept) require_in_bounds(kept, "the memory that it keeps");
  for (const Buffer& state : call.states) require_in_bounds(state, "its state");
  if (released_memory_was_overrun())
    throw Violation("it writes before the start or past the end of its scratch memory");
}

}  // namespace

Doubles to_doubles(const float* values, Index count) { return {values, values + count}; }
Doubles to_doubles(const Batch& batch) { return to_doubles(batch.all().data, batch.size()); }

Doubles to_doubles(const std::vector<Batch>& batches) {
  Doubles all;
  for (const Batch& batch : batches) all.insert(all.end(), batch.all().data, batch.all().data + batch.size());
  return all;
}

bool is_positive(const Spec& spec) {
  return spec.quantity == "power" || spec.quantity == "magnitude" || spec.quantity == "probability" ||
         spec.quantity == "presence" || spec.quantity == "rgb";
}

NodeUnderTest::NodeUnderTest(const Trial& trial, Index clips, const std::string& open_axis)
    : instance(*trial.node.type, trial.node.settings, trial.node.files),
      targets({{{"class", trial.classes}}}, 0, clips),
      specs_(trial.inputs),
      open_axis_(open_axis) {
  std::vector<Spec> declared = specs_;
  for (Spec& spec : declared) {
    const Tensor input = inputs.emplace_back(spec, 0, clips).all();
    for (Index i = 0; i < input.size(); ++i)
      input[i] = static_cast<float>(is_positive(spec) ? random_.uniform(0.01, 1) : random_.normal() + 0.3);
    if (spec.find(open_axis) >= 0) length_ = std::exchange(spec.axis(open_axis).size, any_length);
  }
  prepared = instance.prepare(declared, trial.classes, trial.training_shapes && trial.node.type->has(SONO_RANDOM));
  instance.load(prepared);
  if ((prepared.target_use & SONO_FRAME_TARGETS) != 0 && specs_[0].find("time") >= 0)
    targets = Batch({{specs_[0].axis("time"), {"class", trial.classes}}}, 0, clips);
  for (Index i = 0; i < targets.size(); ++i) targets.all()[i] = static_cast<float>(random_.uniform());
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

void NodeUnderTest::set_inputs(std::vector<Batch> values) {
  inputs = std::move(values);
  const int axis = specs_[0].find(open_axis_);
  if (axis < 0) return;
  length_ = inputs[0].all().dim(axis);
  instance.call(&sono_node_type::output_length, length_, &length_);
}

NodeUnderTest::Run NodeUnderTest::begin_run() const {
  released_memory_was_overrun();  // by an earlier node
  Run run;
  for (std::size_t w = 0; w < weights.size(); ++w)
    run.weights.push_back(guarded_copy(weights[w].get(), prepared.weights[w].size));
  run.call = {.instance = &instance, .prepared = &prepared, .inputs = inputs, .weights = pointers_to(run.weights)};
  run.call.targets = {targets.all(), guarded_copy(targets.all().data, targets.size())};  // a node may change them
  run.call.random_key = 5;
  run.call.host = guarded_host();
  return run;
}

void NodeUnderTest::finish_forward(Run& run) const {
  run.call.forward(length_);
  require_in_bounds(run.call);
  require_in_bounds(run.call.targets.buffer(), "the targets");
  for (std::size_t w = 0; w < weights.size(); ++w)
    require_in_bounds(run.weights[w], "the weight " + prepared.weights[w].name);
}

Batch NodeUnderTest::blank_output_targets() const {
  Tensor shape = targets.all();
  const Spec& output = prepared.outputs[0];
  if (shape.rank == 2 && output.find("time") >= 0)
    shape.shape[0] = shape_of(output, length_, 1).dim(output.find("time"));
  return {shape, guarded_buffer(shape.size())};
}

NodeUnderTest::Run NodeUnderTest::forward(bool training, int calibration_batch) const {
  Run run = begin_run();
  run.call.training = training;
  run.call.calibration_batch = calibration_batch;
  if (training && (prepared.target_use & SONO_CHANGES_TARGETS) != 0) run.call.output_targets = blank_output_targets();
  finish_forward(run);
  if (run.call.output_targets) {
    require_in_bounds(run.call.output_targets.buffer(), "its output's targets");
    if (std::ranges::any_of(to_doubles(run.call.output_targets), [](double value) { return std::isnan(value); }))
      throw Violation("it leaves part of its output's targets unwritten");
  }
  return run;
}

NodeUnderTest::Run NodeUnderTest::infer(std::vector<Buffer> states) const {
  Run run = begin_run();
  run.bound = instance.bind(run.call.weights.data());
  run.call.bound = run.bound.get();
  run.call.states = std::move(states);
  finish_forward(run);
  return run;
}

std::vector<Doubles> NodeUnderTest::backward(Run& run, const std::vector<Batch>& output_gradients,
                                             Wanted wanted) const {
  std::vector<Batch> input_gradients;
  for (const Batch& input : inputs) input_gradients.push_back(wanted.inputs ? guarded_like(input) : Batch());
  std::vector<Buffer> sums(wanted.weights ? weights.size() : 0);
  for (std::size_t w = 0; w < sums.size(); ++w) {
    if (prepared.weights[w].kind == SONO_STATE) continue;
    sums[w] = guarded_buffer(prepared.weights[w].size);
    std::fill_n(sums[w].get(), prepared.weights[w].size, wanted.sum_so_far);
  }
  run.call.backward(output_gradients, input_gradients, pointers_to(sums));

  for (const Batch& gradient : input_gradients) {
    if (gradient) require_in_bounds(gradient.buffer(), "an input's gradient");
  }
  for (std::size_t w = 0; w < sums.size(); ++w)
    require_in_bounds(sums[w], "the gradient of the weight " + prepared.weights[w].name);
  require_in_bounds(run.call);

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
    const Tensor own = targets.view(clip, 1);
    call.targets = {own, make_copy(own.data, own.size())};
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
