// Runs many jobs through one set of dependent steps, on a TBB flow graph.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <vector>

namespace sonoflow {

/// A clip or a minibatch on its way through a Flow. It is the message, and the key of every join.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Steps that do not depend on each other may run at once. After one throws, the rest are skipped.
  virtual void run(int step) = 0;
  /// Follows the last step. It may submit the job again or destroy it, and must not throw.
  virtual void finish(std::exception_ptr error) = 0;

 private:
  friend class Flow;

  std::vector<std::atomic<int>> arrivals_;  // for each join
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

class Flow {
 public:
  /// `before[step]` lists the steps that it waits for. Step 0, and no other, waits for none.
  explicit Flow(std::vector<std::vector<int>> before);
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;
  ~Flow();

  /// From any thread. Jobs start in the order of these calls, and a thread sees its job through
  /// before it starts another, so that tensors stay in its cache.
  void submit(Job& job);
  /// Works until no job is left.
  void wait();

 private:
  struct Nodes;
  std::unique_ptr<Nodes> nodes_;
};

}  // namespace sonoflow
