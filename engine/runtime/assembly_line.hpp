// Passes a sequence of items through stages, a limited number at a time, on TBB's parallel_pipeline.
#pragma once

#include <functional>
#include <memory>
#include <sonoflow/spec.hpp>
#include <vector>

namespace sonoflow {

enum class Order : std::uint8_t {
  any,     // the stage works on several items at once
  in_turn  // it takes one item at a time, in the order in which they were made
};

/// What the thread that runs a line does while the line has no work for it.
enum class Waiting : std::uint8_t {
  helps_others,
  stays  // so it cannot be caught up in some long task when its own line ends
};

namespace detail {

/// A stage that knows its item by the place where that is kept.
struct Station {
  Order order;
  std::function<void(Index place)> work;
};

/// Item i has the place i % `places`. `fill` is false once there are no more items.
void run_stations(Index places, Waiting waiting, const std::function<bool(Index place)>& fill,
                  const std::vector<Station>& stations);

}  // namespace detail

/// A thread stays with its item from stage to stage unless the item must wait for its turn, so the item's data stays
/// in that thread's cache.
template <class Item>
class AssemblyLine {
 public:
  /// No more than `most_at_once` items exist at a time.
  AssemblyLine(Index most_at_once, Waiting waiting) : items_(most_at_once), waiting_(waiting) {}
  AssemblyLine(const AssemblyLine&) = delete;
  AssemblyLine& operator=(const AssemblyLine&) = delete;

  /// The last stage must be in turn.
  template <class Work>
  void add_stage(Order order, Work work) {
    stations_.push_back({order, [this, work](Index place) { work(*items_[place]); }});
  }

  /// Calls `make` for each item, one call at a time, until that gives null. An exception from it or from a stage stops
  /// this line and any that its stages run, and is thrown here once all threads have left them.
  void run(const std::function<std::unique_ptr<Item>()>& make) {
    stations_.back().work = [this, last = stations_.back().work](Index place) {
      last(place);
      items_[place].reset();
    };
    const auto fill = [&](Index place) {
      items_[place] = make();
      return items_[place] != nullptr;
    };
    detail::run_stations(std::ssize(items_), waiting_, fill, stations_);
  }

 private:
  // The items are kept here and not in TBB's buffers, which do not destroy what they hold when a line is stopped.
  std::vector<std::unique_ptr<Item>> items_;
  std::vector<detail::Station> stations_;
  Waiting waiting_;
};

}  // namespace sonoflow
