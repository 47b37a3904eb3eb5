#include "engine/runtime/assembly_line.hpp"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "engine/support/errors.hpp"
#include "engine/support/handover.hpp"

namespace sonoflow::detail {
namespace {

/// Shows ThreadSanitizer the order that the pipeline gives to work on one object.
class Handover {
 public:
  explicit Handover(const void* object) : object_(object) { take_over(object); }
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover() { hand_over(object_); }

 private:
  const void* object_;
};

void run_side_by_side(Index places, const std::function<bool(Index)>& fill, const std::vector<Station>& stations) {
  Index made = 0;
  const auto make = [&](tbb::flow_control& control) {
    const Handover of_line(&stations);
    const Index place = made++ % places;
    if (!fill(place)) control.stop();
    return place;
  };
  auto chain = tbb::make_filter<void, Index>(tbb::filter_mode::serial_in_order, make);
  for (const Station& station : stations) {
    const auto work = [&stations, &station](Index place) {
      const Handover of_line(&stations);
      station.work(place);
      return place;
    };
    const auto mode = station.order == Order::any ? tbb::filter_mode::parallel : tbb::filter_mode::serial_in_order;
    chain = chain & tbb::make_filter<Index, Index>(mode, work);
  }
  const auto discard = tbb::make_filter<Index, void>(tbb::filter_mode::parallel, [](Index /*place*/) {});
  hand_over(&stations);
  tbb::parallel_pipeline(places, chain & discard);
  take_over(&stations);
}

void run_one_by_one(const std::function<bool(Index)>& fill, const std::vector<Station>& stations) {
  while (!tbb::is_current_task_group_canceling() && fill(0)) {
    for (const Station& station : stations) station.work(0);
  }
}

}  // namespace

void run_stations(Index places, Waiting waiting, const std::function<bool(Index)>& fill,
                  const std::vector<Station>& stations) {
  if (places == 1) {
    run_one_by_one(fill, stations);
  } else if (waiting == Waiting::stays) {
    tbb::this_task_arena::isolate([&] { run_side_by_side(places, fill, stations); });
  } else {
    run_side_by_side(places, fill, stations);
  }
  // A line within work that has failed elsewhere stops early, and must not seem complete.
  if (tbb::is_current_task_group_canceling()) throw Error("the work was cancelled");
}

}  // namespace sonoflow::detail
