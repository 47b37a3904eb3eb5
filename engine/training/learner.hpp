// Trains one branch on one set of clips. Each of its minibatches is a job on a Flow that all
// learners share, so folds and branches take turns and end together.
#pragma once

#include "engine/runtime/flow.hpp"
#include "engine/storage/saved_state.hpp"
#include "engine/support/notify.hpp"
#include "engine/training/feature_cache.hpp"
#include "engine/training/history.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"
#include "engine/training/schedule.hpp"

namespace sonoflow {

/// What the learners of one run share.
struct TrainingContext {
  const ClipSet& clip_set;
  const FeatureCache& features;
  Flow& flow;
  notify::Progress& progress;
  std::uint64_t seed;
  Index learner_count;
  std::atomic<bool> failed = false;
};

struct LearnerTask {
  NetworkWeights weights;                 // those of the branch are changed in place
  std::vector<int> training, validation;  // clips
  Rows held_out;                          // scored now and then, for the learning curve
  std::string title;                      // such as "fold 2, ", to start a place in an error
  SavedState checkpoint;
};

class Learner final : public Job {
 public:
  /// Continues from the task's checkpoint if there is one.
  Learner(TrainingContext& context, const Branch& branch, LearnerTask task);

  /// Clips that it will train on if it does not stop early, counting each epoch.
  static Index work(const Branch& branch, Index clips);

  void start();
  void run(int step) override;
  void finish(std::exception_ptr error) override;

  /// Once the flow has run dry; throws the error that stopped this learner, if one did.
  const History& history() const;

 private:
  /// What starts afresh with each stage.
  struct StageState {
    const BranchStage& plan;
    Optimizer optimizer;
    Schedule schedule;
    BoundWeights weights;  // the task's, bound where the stage freezes them
    NetworkWeights best{};
    Index epoch = 0, batch = 0;
    double loss_sum = 0;
  };

  using Clock = std::chrono::steady_clock;

  bool is_done() const { return stage_number_ == branch_->stages.size(); }
  void begin_stage();
  void shuffle();
  Pass begin_pass() const;
  void update();
  void show_position() const;
  void count_progress(Index clips);
  void advance();
  void end_epoch();
  void calibrate(const NetworkWeights& weights, Index batches) const;
  void validate();
  void score_held_out(bool calibrated);
  void restore_best();

  // In checkpoint.cpp.
  void save_if_due();
  void save();
  void resume(const State& state);

  Index batch_count() const;
  std::span<const int> batch_clips(Index batch) const;
  std::uint64_t epoch_key() const;
  std::string describe_batch() const;

  TrainingContext* context_;
  const Branch* branch_;
  LearnerTask task_;
  NodeSet measuring_;  // the branch's nodes that keep statistics of their batches
  std::vector<int> order_;
  std::vector<float> class_weights_;
  Clock::time_point next_save_ = Clock::now() + std::chrono::seconds(1);
  bool has_saved_ = false;

  std::size_t stage_number_ = 0;
  std::unique_ptr<StageState> stage_;
  std::unique_ptr<Pass> pass_;
  History history_;
  std::exception_ptr error_;
};

}  // namespace sonoflow
