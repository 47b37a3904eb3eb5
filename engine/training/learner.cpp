#include "engine/training/learner.hpp"

#include <numeric>
#include <set>
#include <sonoflow/random.hpp>

#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

/// Summed over the pass's clips.
double total_loss(const Pass& pass, const Route& route) {
  double sum = 0;
  for (const Slot loss : route.targets) {
    const Tensor values = pass.value(loss).all();
    sum = std::accumulate(values.data, values.data + values.size(), sum);
  }
  return sum;
}

}  // namespace

Learner::Learner(TrainingContext& context, const Branch& branch, NetworkWeights weights, std::vector<int> training,
                 std::vector<int> validation, std::string title)
    : context_(&context),
      branch_(&branch),
      weights_(std::move(weights)),
      order_(std::move(training)),
      validation_(std::move(validation)),
      title_(std::move(title)) {
  begin_stage();
}

Index Learner::work(const Branch& branch, Index clips) {
  Index epochs = 0;
  for (const BranchStage& stage : branch.stages) epochs += stage.settings->epoch_count();
  return epochs * clips;
}

void Learner::start() { context_->flow.submit(*this); }

void Learner::begin_stage() {
  const BranchStage& plan = branch_->stages[stage_number_];
  stage_ = std::make_unique<StageState>(
      plan, Optimizer(context_->corpus.network, weights_, plan.training.learns, *plan.settings),
      Schedule(*plan.settings));
  // A later stage has to beat what the earlier ones reached.
  if (stage_number_ > 0 && !validation_.empty()) validate();
  begin_epoch();
}

std::uint64_t Learner::epoch_key() const {
  return derive_key(derive_key(context_->seed, hash64(stage_->plan.settings->name)), stage_->epoch);
}

void Learner::begin_epoch() {
  stage_->batch = 0;
  stage_->loss_sum = 0;
  std::ranges::sort(order_);
  Random(epoch_key()).shuffle(order_);
}

Index Learner::batch_count() const {
  const Stage& settings = *stage_->plan.settings;
  return std::max(ceil_div(std::ssize(order_), settings.batch), std::min(settings.min_batches, std::ssize(order_)));
}

std::span<const int> Learner::batch_clips(Index batch) const {
  const auto start = [&](Index number) { return order_.begin() + number * std::ssize(order_) / batch_count(); };
  return {start(batch), start(batch + 1)};
}

void Learner::run(int step) {
  if (step == 0) {
    const std::uint64_t key = derive_key(~epoch_key(), stage_->batch);
    pass_ =
        std::make_unique<Pass>(context_->front.begin(stage_->plan.training, weights_, batch_clips(stage_->batch), key));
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
      throw Error("training stopped: {}, in {}", cause.what(), describe_batch());
    }
    if (advance() && !context_->failed) start();
  } catch (...) {
    error_ = std::current_exception();
    context_->failed = true;
  }
}

void Learner::update() {
  const double loss = total_loss(*pass_, stage_->plan.training);
  pass_.reset();
  if (!std::isfinite(loss)) throw Error("the loss is not finite (try a lower train.learning_rate)");
  const Index steps = stage_->plan.settings->epoch_count() * batch_count();
  const double progress =
      static_cast<double>(stage_->epoch * batch_count() + stage_->batch) / static_cast<double>(steps);
  if (!stage_->optimizer.step(stage_->schedule.rate(progress))) {
    throw Error("the gradient of the loss is not finite (try a lower train.learning_rate)");
  }
  stage_->loss_sum += loss;
  context_->progress.advance(std::ssize(batch_clips(stage_->batch)));
}

bool Learner::advance() {
  if (++stage_->batch < batch_count()) return true;
  const Stage& settings = *stage_->plan.settings;
  history_.push_back(
      {branch_->name, settings.name, ++stage_->epoch, stage_->loss_sum / static_cast<double>(order_.size())});
  if (!validation_.empty() || stage_->epoch == settings.epoch_count()) calibrate();
  if (!validation_.empty()) validate();
  if (stage_->epoch < settings.epoch_count() && !stage_->schedule.has_stalled()) {
    begin_epoch();
    return true;
  }
  context_->progress.cancel((settings.epoch_count() - stage_->epoch) * std::ssize(order_));
  restore_best();
  if (++stage_number_ == branch_->stages.size()) return false;
  begin_stage();
  return true;
}

/// Statistics gathered in training include the noise of dropout and augmentation, which inference lacks.
void Learner::calibrate() {
  const BranchStage& plan = stage_->plan;
  for (int batch = 0; batch < std::min(batch_count(), plan.settings->calibration_batches); ++batch) {
    context_->front.begin(plan.validation, weights_, batch_clips(batch)).calibrate(plan.training.trains, batch + 1);
  }
}

void Learner::validate() {
  const Route& route = stage_->plan.validation;
  std::vector<double> losses(validation_.size());
  parallel_for(std::ssize(losses), [&](Index i) {
    Pass pass = context_->front.begin(route, weights_, {&validation_[i], 1});
    pass.forward();
    losses[i] = total_loss(pass, route);
  });
  const double loss = std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size());
  if (!std::isfinite(loss)) {
    throw Error("training stopped: the validation loss is not finite after {}stage {}, epoch {}", title_,
                stage_->plan.settings->name, stage_->epoch);
  }
  if (stage_->epoch > 0) history_.back().validation_loss = loss;
  if (stage_->schedule.record(loss)) stage_->best = context_->corpus.network.copy_weights(weights_, route.runs);
}

void Learner::restore_best() {
  const Network& network = context_->corpus.network;
  for (int node = 0; node < std::ssize(stage_->best); ++node) {
    // Only what this branch changes: others may be reading the fitted nodes that it shares with them.
    if (!stage_->plan.training.trains[node] || (network[node].is_fitted() && !network[node].learns())) continue;
    for (std::size_t i = 0; i < weights_[node].size(); ++i) {
      std::copy_n(stage_->best[node][i].get(), network[node].weights[i].size, weights_[node][i].get());
    }
  }
}

std::string Learner::describe_batch() const {
  const Corpus& corpus = context_->corpus;
  std::set<std::string> files;
  for (const int clip : batch_clips(stage_->batch)) files.insert(corpus.recordings[corpus.clips[clip].row].path);
  return fmt::format("{}stage {}, epoch {}, batch {} of {}, which holds:\n  {}", title_, stage_->plan.settings->name,
                     stage_->epoch + 1, stage_->batch + 1, batch_count(), fmt::join(files, "\n  "));
}

const std::vector<EpochRecord>& Learner::history() const {
  if (error_) std::rethrow_exception(error_);
  return history_;
}

}  // namespace sonoflow
