// A learner's checkpoints: all that it needs to go on from one batch with the same bits.
#include <boost/json.hpp>

#include "engine/training/learner.hpp"

namespace sonoflow {
namespace {

/// Calls body(a name for the checkpoint, values, count) for the weights of the `chosen` nodes.
template <class Body>
void for_each_weight(const Network& network, const NodeSet& chosen, const char* prefix, const NetworkWeights& weights,
                     const Body& body) {
  for (int node = 0; node < std::ssize(weights); ++node) {
    for (std::size_t i = 0; chosen[node] && i < weights[node].size(); ++i) {
      const WeightInfo& info = network[node].weights[i];
      body(fmt::format("{}/{}.{}", prefix, network.graph().nodes[node].name, info.name), weights[node][i], info.size);
    }
  }
}

}  // namespace

void Learner::save_if_due() {
  if (Clock::now() >= next_save_ || (is_done() && has_saved_)) save();
}

void Learner::save() {
  const Clock::time_point start = Clock::now();
  const Schedule::Position& schedule = stage_->schedule.position;
  State state{{{"stage", stage_number_},
               {"epoch", stage_->epoch},
               {"batch", stage_->batch},
               {"loss_sum", stage_->loss_sum},
               {"steps", stage_->optimizer.steps},
               {"rate", schedule.rate},
               {"best_loss", schedule.best_loss},
               {"stalled_epochs", schedule.stalled_epochs},
               {"has_best", !stage_->best.empty()},
               {"history", to_json(history_)}}};
  const auto add = [&](const std::string& name, const Buffer& values, Index count) {
    state.tensors[name] = {{count}, values};
  };
  const Network& network = context_->clip_set.network;
  for_each_weight(network, branch_->adapting, "now", task_.weights, add);
  if (!is_done()) {
    for_each_weight(network, branch_->adapting, "best", stage_->best, add);
    add("moments", stage_->optimizer.moments(), stage_->optimizer.moment_count());
  }
  task_.checkpoint.save(state);
  has_saved_ = true;
  // Saving takes at most about a hundredth of the time, however many learners there are.
  const Clock::time_point end = Clock::now();
  next_save_ = end + std::max<Clock::duration>(std::chrono::seconds(2), 100 * context_->learner_count * (end - start));
}

void Learner::resume(const State& state) {
  const auto restore = [&](const std::string& name, const Buffer& values, Index count) {
    const StoredTensor& stored = state.tensors.at(name);
    if (checked_size(stored.shape) != count)
      throw Error(fmt::format("{} does not fit this graph", task_.checkpoint.path.string()));
    std::copy_n(stored.values.get(), count, values.get());
  };
  const auto whole = [&](const char* key) { return state.facts.at(key).to_number<Index>(); };
  const auto real = [&](const char* key) { return state.facts.at(key).to_number<double>(); };
  const Network& network = context_->clip_set.network;
  for_each_weight(network, branch_->adapting, "now", task_.weights, restore);
  history_ = history_from(state.facts.at("history"));
  stage_number_ = std::min<std::size_t>(whole("stage"), branch_->stages.size());
  has_saved_ = true;
  notify::note(fmt::format("{}resuming from a checkpoint after {} epochs", task_.title, history_.size()));
  const Branch finished{"", {branch_->stages.begin(), branch_->stages.begin() + static_cast<Index>(stage_number_)}, {}};
  context_->progress.cancel(work(finished, std::ssize(task_.training)));
  if (is_done()) return;

  begin_stage();
  stage_->epoch = whole("epoch");
  stage_->batch = whole("batch");
  stage_->loss_sum = real("loss_sum");
  stage_->optimizer.steps = whole("steps");
  stage_->schedule.position = {real("rate"), real("best_loss"), whole("stalled_epochs")};
  restore("moments", stage_->optimizer.moments(), stage_->optimizer.moment_count());
  if (state.facts.at("has_best").as_bool()) stage_->best = network.copy_weights(task_.weights, branch_->adapting);
  for_each_weight(network, branch_->adapting, "best", stage_->best, restore);
  shuffle();
  context_->progress.cancel((stage_->epoch * batch_count() + stage_->batch) * std::ssize(order_) / batch_count());
}

}  // namespace sonoflow
