#include "engine/training/learner.hpp"

#include <numeric>
#include <set>
#include <sonoflow/random.hpp>

#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

/// Summed over the pass's clips, with each loss times its weight.
double total_loss(const Pass& pass, const ExecutionPlan& execution) {
  double sum = 0;
  for (const Slot loss : execution.outputs) {
    const Tensor values = pass.value(loss).all();
    const double weight = execution.network->graph().nodes[loss.node].loss_weight;
    for (const float value : std::span(values.data, values.size())) sum += weight * value;
  }
  return sum;
}

/// Warns of a `repeats` or `batch` that the user has set, and that gives way on this many training clips.
void warn_of_overruled_settings(const Stage& stage, Index clips) {
  const Index repeats = stage.repeats_of(clips);
  if (stage.has_set_repeats && repeats > stage.repeats) {
    notify::warn(
        fmt::format("train.repeats is {}, but each clip is used {} times in an epoch, to reach "
                    "train.min_clips = {}; --set train.min_clips=1 prevents that",
                    stage.repeats, repeats, stage.min_clips));
  }
  const Index batches = stage.batch_count(repeats * clips);
  if (stage.has_set_batch && batches > ceil_div(repeats * clips, stage.batch)) {
    notify::warn(
        fmt::format("train.batch is {}, but batches have at most {} clips, to reach "
                    "train.min_batches = {}; --set train.min_batches=1 prevents that",
                    stage.batch, ceil_div(repeats * clips, batches), stage.min_batches));
  }
}

}  // namespace

Learner::Learner(TrainingContext& context, const Branch& branch, LearnerTask task)
    : context_(&context), branch_(&branch), task_(std::move(task)), measuring_(branch.adapting) {
  const Network& network = context.clip_set.network;
  for (int node = 0; node < network.size(); ++node) {
    measuring_[node] = measuring_[node] && std::ranges::count(network[node].weights, SONO_STATE, &WeightInfo::kind) > 0;
  }
  if (const std::optional<State> state = task_.checkpoint.load()) {
    resume(*state);
    return;
  }
  if (std::error_code error; fs::exists(task_.checkpoint.path, error))
    notify::note(task_.title + "starting afresh: the checkpoint is of other data or settings, or of another version");
  begin_stage();
}

Index Learner::work(const Branch& branch, Index clips) {
  Index passes = 0;
  for (const BranchStage& stage : branch.stages)
    passes += stage.settings->epoch_count() * stage.settings->repeats_of(clips);
  return passes * clips;
}

void Learner::start() {
  if (!is_done()) context_->flow.submit(*this);
}

void Learner::begin_stage() {
  const BranchStage& plan = branch_->stages[stage_number_];
  stage_ = std::make_unique<StageState>(
      plan, Optimizer(context_->clip_set.network, task_.weights, plan.training.learns, *plan.settings),
      Schedule(*plan.settings), plan.training.bind(task_.weights));
  warn_of_overruled_settings(*plan.settings, std::ssize(task_.training));
  const bool balanced = plan.settings->class_weights == "balanced";
  class_weights_ = balanced ? context_->clip_set.balancing_weights(task_.training) : std::vector<float>();
  shuffle();
}

std::uint64_t Learner::epoch_key() const {
  return derive_key(derive_key(context_->seed, hash64(stage_->plan.settings->name)), stage_->epoch);
}

void Learner::shuffle() {
  order_.clear();
  for (Index i = 0; i < stage_->plan.settings->repeats_of(std::ssize(task_.training)); ++i)
    order_.insert(order_.end(), task_.training.begin(), task_.training.end());
  Random(epoch_key()).shuffle(order_);
}

Index Learner::batch_count() const { return stage_->plan.settings->batch_count(std::ssize(order_)); }

std::span<const int> Learner::batch_clips(Index batch) const {
  const auto start = [&](Index number) { return order_.begin() + number * std::ssize(order_) / batch_count(); };
  return {start(batch), start(batch + 1)};
}

Pass Learner::begin_pass() const {
  const std::uint64_t key = derive_key(~epoch_key(), stage_->batch);
  return context_->features.begin(stage_->plan.training, stage_->weights, batch_clips(stage_->batch), key,
                                  class_weights_);
}

void Learner::run(int step) {
  if (step == 0) {
    pass_ = std::make_unique<Pass>(begin_pass());
  } else {
    pass_->run_step(step, stage_->optimizer.gradients());
  }
}

void Learner::finish(std::exception_ptr error) {
  try {
    try {
      if (error) std::rethrow_exception(error);
      update();
    } catch (const Error& cause) {
      throw Error(fmt::format("training stopped: {}, in {}", cause.what(), describe_batch()));
    }
    const Index clips = std::ssize(batch_clips(stage_->batch));
    show_position();
    advance();
    save_if_due();
    count_progress(clips);
    if (!context_->failed) start();
  } catch (...) {
    error_ = std::current_exception();
    context_->failed = true;
  }
}

void Learner::update() {
  const double loss = total_loss(*pass_, stage_->plan.training);
  pass_.reset();
  const bool has_learned = stage_number_ > 0 || stage_->epoch > 0 || stage_->batch > 0;
  const char* advice = has_learned ? " (try a lower train.learning_rate)" : "";
  if (!std::isfinite(loss)) {
    const std::string cause = begin_pass().trace_nan(NodeSet(context_->clip_set.network.size(), true));
    throw Error(fmt::format("{}the loss is not finite{}", cause.empty() ? "" : cause + ", so ", advice));
  }
  const Index steps = stage_->plan.settings->epoch_count() * batch_count();
  const double progress =
      static_cast<double>(stage_->epoch * batch_count() + stage_->batch) / static_cast<double>(steps);
  if (!stage_->optimizer.step(stage_->schedule.rate(progress))) {
    throw Error(fmt::format("the gradient of the loss is not finite{}", advice));
  }
  stage_->loss_sum += loss;
}

void Learner::show_position() const {
  const std::span<const int> batch = batch_clips(stage_->batch);
  const auto clips_so_far = static_cast<double>(batch.data() + batch.size() - order_.data());
  const Stage& settings = *stage_->plan.settings;
  const std::string stage = branch_->stages.size() > 1 ? fmt::format("stage {}, ", settings.name) : "";
  context_->progress.set_detail(fmt::format("{}{}epoch {} of {}, loss {:.3f}", task_.title, stage, stage_->epoch + 1,
                                            settings.epoch_count(), stage_->loss_sum / clips_so_far));
}

/// This is where the observer may stop the work, so the step must be complete.
void Learner::count_progress(Index clips) {
  try {
    context_->progress.advance(clips);
  } catch (const Stopped&) {
    save();
    throw;
  }
}

void Learner::advance() {
  if (++stage_->batch < batch_count()) return;
  end_epoch();
  const Stage& settings = *stage_->plan.settings;
  if (stage_->epoch < settings.epoch_count() && !stage_->schedule.has_stalled()) return shuffle();
  context_->progress.cancel((settings.epoch_count() - stage_->epoch) * std::ssize(order_));
  restore_best();
  ++stage_number_;
  if (is_done()) return;
  begin_stage();
  if (!task_.validation.empty()) validate();  // a later stage has to beat what the earlier ones reached
}

void Learner::end_epoch() {
  constexpr Index points_on_curve = 10;
  const Stage& settings = *stage_->plan.settings;
  history_.push_back(
      {branch_->name, settings.name, ++stage_->epoch, stage_->loss_sum / static_cast<double>(order_.size())});
  stage_->batch = 0;
  stage_->loss_sum = 0;
  const bool last = stage_->epoch == settings.epoch_count(), validates = !task_.validation.empty();
  if (validates || last) calibrate(task_.weights, settings.calibration_batches);
  if (validates) validate();
  if (last || stage_->schedule.has_stalled() || stage_->epoch % ceil_div(settings.epoch_count(), points_on_curve) == 0)
    score_held_out(validates || last);
}

/// Statistics gathered in training include the noise of dropout and augmentation, which inference lacks.
void Learner::calibrate(const NetworkWeights& weights, Index batches) const {
  const BranchStage& plan = stage_->plan;
  if (!contains(measuring_, true)) return;
  const BoundWeights bound = plan.validation.bind(weights, plan.training.trains);
  for (int batch = 0; batch < std::min(batch_count(), batches); ++batch)
    context_->features.begin(plan.validation, bound, batch_clips(batch)).calibrate(plan.training.trains, batch + 1);
}

void Learner::validate() {
  const ExecutionPlan& execution = stage_->plan.validation;
  const Stage& settings = *stage_->plan.settings;
  const BoundWeights weights = execution.bind(task_.weights);
  std::vector<double> losses(task_.validation.size());
  parallel_for(std::ssize(losses), [&](Index i) {
    Pass pass = context_->features.begin(execution, weights, {&task_.validation[i], 1}, 0, class_weights_);
    pass.forward();
    losses[i] = total_loss(pass, execution);
  });
  const double loss = std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size());
  if (!std::isfinite(loss)) {
    throw Error(fmt::format("training stopped: the validation loss is not finite after {}stage {}, epoch {}",
                            task_.title, settings.name, stage_->epoch));
  }
  if (stage_->epoch > 0) history_.back().validation_loss = loss;
  if (stage_->epoch >= settings.min_epochs && stage_->schedule.record(loss) && settings.keep == "best")
    stage_->best = context_->clip_set.network.copy_weights(task_.weights, branch_->adapting);
}

/// It works on a copy of what it changes, so training goes on as if it had not looked.
void Learner::score_held_out(bool calibrated) {
  const std::optional<ExecutionPlan>& execution = stage_->plan.held_out;
  if (!execution || task_.held_out.empty() || context_->clip_set.dataset.marks_anomalies) return;
  const ClipSet& clip_set = context_->clip_set;
  const NetworkWeights weights = clip_set.network.copy_weights(task_.weights, measuring_);
  if (!calibrated) calibrate(weights, std::min<Index>(stage_->plan.settings->calibration_batches, 2));
  const BoundWeights bound = execution->bind(weights);
  const Dataset& dataset = clip_set.dataset;
  std::vector<double> scores(task_.held_out.size());  // the error of each number, or 1 for each right decision
  parallel_for(std::ssize(scores), [&](Index i) {
    const Example& example = dataset.examples[task_.held_out[i]];
    const Probabilities answer = context_->features.predict(*execution, bound, task_.held_out[i])[0];
    if (example.number) {
      scores[i] = std::abs(answer[0] - *example.number);
    } else if (predicted_labels(answer, dataset.several_labels()) == example.labels) {
      scores[i] = 1;
    }
  });
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  if (dataset.targets == TargetKind::numbers) {
    history_.back().held_out_mae = mean;
  } else {
    history_.back().held_out_accuracy = mean;
  }
}

void Learner::restore_best() {
  const Network& network = context_->clip_set.network;
  for (int node = 0; node < std::ssize(stage_->best); ++node) {
    for (std::size_t i = 0; branch_->adapting[node] && i < task_.weights[node].size(); ++i) {
      std::copy_n(stage_->best[node][i].get(), network[node].weights[i].size, task_.weights[node][i].get());
    }
  }
}

std::string Learner::describe_batch() const {
  const ClipSet& clip_set = context_->clip_set;
  std::set<std::string> files;
  for (const int clip : batch_clips(stage_->batch)) files.insert(clip_set.recordings[clip_set.clips[clip].row].path);
  return fmt::format("{}stage {}, epoch {}, batch {} of {}, which holds:\n  {}", task_.title,
                     stage_->plan.settings->name, stage_->epoch + 1, stage_->batch + 1, batch_count(),
                     fmt::join(files, "\n  "));
}

const History& Learner::history() const {
  if (error_) std::rethrow_exception(error_);
  return history_;
}

}  // namespace sonoflow
