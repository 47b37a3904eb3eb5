// Trains one branch on one set of clips. Each of its minibatches is a job on a Flow that all
// learners share, so folds and branches take turns and end together.
#pragma once

#include "engine/runtime/flow.hpp"
#include "engine/support/console.hpp"
#include "engine/training/front.hpp"
#include "engine/training/optimizer.hpp"
#include "engine/training/plan.hpp"
#include "engine/training/schedule.hpp"

namespace sonoflow {

struct EpochRecord {
  std::string branch, stage;
  Index epoch = 0;  // from 1
  double loss = 0;
  std::optional<double> validation_loss{};
};

/// What the learners of one run share.
struct TrainingContext {
  const Corpus& corpus;
  const Front& front;
  Flow& flow;
  console::Progress& progress;
  std::uint64_t seed;
  std::atomic<bool> failed = false;
};

class Learner final : public Job {
 public:
  /// Changes the branch's `weights` in place. `title`, such as "fold 2, ", starts a place in an error.
  Learner(TrainingContext& context, const Branch& branch, NetworkWeights weights, std::vector<int> training,
          std::vector<int> validation, std::string title);

  /// Clips that it will train on if it does not stop early, counting each epoch.
  static Index work(const Branch& branch, Index clips);

  void start();
  void run(int step) override;
  void finish(std::exception_ptr error) override;

  /// Once the flow has run dry; throws the error that stopped this learner, if one did.
  const std::vector<EpochRecord>& history() const;

 private:
  /// What starts afresh with each stage.
  struct StageState {
    const BranchStage& plan;
    Optimizer optimizer;
    Schedule schedule;
    NetworkWeights best{};
    Index epoch = 0, batch = 0;
    double loss_sum = 0;
  };

  void begin_stage();
  void begin_epoch();
  void update();
  /// False once all stages are done.
  bool advance();
  void calibrate();
  void validate();
  void restore_best();

  Index batch_count() const;
  std::span<const int> batch_clips(Index batch) const;
  std::uint64_t epoch_key() const;
  std::string describe_batch() const;

  TrainingContext* context_;
  const Branch* branch_;
  NetworkWeights weights_;
  std::vector<int> order_, validation_;
  std::string title_;

  std::size_t stage_number_ = 0;
  std::unique_ptr<StageState> stage_;
  std::unique_ptr<Pass> pass_;
  std::vector<EpochRecord> history_;
  std::exception_ptr error_;
};

}  // namespace sonoflow
