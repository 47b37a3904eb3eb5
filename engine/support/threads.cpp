#include "engine/support/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <cstdlib>
#include <optional>

#include "engine/support/activity.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/handover.hpp"
#include "engine/support/platform.hpp"
#include "engine/support/profile.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

int available_threads() {
  // Not every Slurm site binds a job to the cores that it was given, and a job inherits SLURM_CPUS_PER_TASK from
  // the one that submitted it. So each of these is only an upper limit.
  long threads = tbb::info::default_concurrency();
  for (const char* variable : {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) {
    const long allocated = std::strtol(environment(variable).c_str(), nullptr, 10);
    if (allocated > 0) threads = std::min(threads, allocated);
  }
  return static_cast<int>(threads);
}

void with_threads(int threads, const std::function<void()>& work) {
  std::optional<tbb::global_control> more_than_cores;  // it holds for the whole process, so only if needed
  if (threads > tbb::info::default_concurrency())
    more_than_cores.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(work);
}

int current_threads() { return tbb::this_task_arena::max_concurrency(); }

void parallel_for(Index count, const std::function<void(Index)>& body) {
  if (count <= 1) {
    const FlushDenormals flush;
    if (count == 1) body(0);
    return;
  }
  const profile::Detail loop("parallel loop");
  // Bound to an outer loop's context, this loop would return half done, and silently, if that one failed.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  const Activity activity = Activity::current();
  const auto run = [&body, &context, &activity](const tbb::blocked_range<Index>& range) {
    take_over(&body);
    const ActivityScope helping(activity);
    const FlushDenormals flush;
    for (Index i = range.begin(); i < range.end(); ++i) {
      const profile::Detail piece("piece");
      body(i);
    }
    hand_over(&context);
  };
  hand_over(&body);
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(tbb::blocked_range<Index>(0, count), run, context); });
  take_over(&context);
}

FlushDenormals::FlushDenormals() : saved_(platform::flush_denormals()) {}

FlushDenormals::~FlushDenormals() { platform::set_float_mode(saved_); }

void limit_instruction_set() {
  const std::string limit = environment("SONOFLOW_MAX_ISA");
  if (limit.empty()) return;
  if (lower_case(limit) != "avx2")
    throw UsageError(fmt::format("SONOFLOW_MAX_ISA is \"{}\"; the only limit is avx2", limit));
  platform::hold_to_avx2();
}

}  // namespace sonoflow
