#include "engine/runtime/flow.hpp"

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/flow_graph.h>

#include <deque>
#include <set>

#include "engine/support/handover.hpp"

namespace sonoflow {

namespace flow = tbb::flow;

struct Flow::Nodes {
  using Step = flow::function_node<Job*, Job*>;
  using Join = flow::multifunction_node<Job*, std::tuple<Job*>>;

  tbb::task_group_context context{tbb::task_group_context::isolated};
  flow::graph graph{context};
  // TBB runs a thread's newest task first, so a start task takes the oldest job, not its own.
  tbb::concurrent_queue<Job*> waiting;
  flow::function_node<flow::continue_msg, Job*> start{graph, flow::unlimited, [this](flow::continue_msg) {
                                                        Job* job = nullptr;
                                                        waiting.try_pop(job);
                                                        return job;
                                                      }};
  std::deque<Step> steps;
  std::deque<Join> joins;

  /// TBB's own join has a fixed number of ports. This one lets a job pass on its last arrival.
  void connect(const std::set<int>& before, Step& step) {
    if (before.size() == 1) {
      flow::make_edge(steps[*before.begin()], step);
      return;
    }
    Join& join = joins.emplace_back(
        graph, flow::unlimited,
        [index = joins.size(), count = std::ssize(before)](Job* job, Join::output_ports_type& ports) {
          take_over(job);
          if (++job->arrivals_[index] == count) std::get<0>(ports).try_put(job);
        });
    for (const int earlier : before) flow::make_edge(steps[earlier], join);
    flow::make_edge(flow::output_port<0>(join), step);
  }
};

Flow::Flow(std::vector<std::vector<int>> before) : nodes_(std::make_unique<Nodes>()) {
  const int count = static_cast<int>(before.size());
  std::set<int> last;
  for (int step = 0; step < count; ++step) {
    last.insert(step);
    nodes_->steps.emplace_back(nodes_->graph, flow::unlimited, [step](Job* job) {
      take_over(job);
      try {
        if (!job->failed_) job->run(step);
      } catch (...) {
        if (!job->failed_.exchange(true)) job->error_ = std::current_exception();
      }
      hand_over(job);
      return job;
    });
  }
  flow::make_edge(nodes_->start, nodes_->steps[0]);
  for (int step = 1; step < count; ++step) {
    nodes_->connect({before[step].begin(), before[step].end()}, nodes_->steps[step]);
    for (const int earlier : before[step]) last.erase(earlier);
  }
  nodes_->connect(last, nodes_->steps.emplace_back(nodes_->graph, flow::unlimited, [this](Job* job) -> Job* {
    take_over(job);
    job->finish(job->error_);
    hand_over(this);
    return nullptr;
  }));
}

Flow::~Flow() { wait(); }

void Flow::submit(Job& job) {
  job.arrivals_ = std::vector<std::atomic<int>>(nodes_->joins.size());
  job.failed_ = false;
  job.error_ = nullptr;
  hand_over(&job);
  nodes_->waiting.push(&job);
  nodes_->start.try_put({});
}

void Flow::wait() {
  nodes_->graph.wait_for_all();
  take_over(this);
}

}  // namespace sonoflow
