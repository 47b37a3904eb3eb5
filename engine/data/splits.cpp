#include "engine/data/splits.hpp"

#include <cmath>
#include <sonoflow/random.hpp>

namespace sonoflow {
namespace {

/// Examples with no label count as of the first class.
std::size_t class_count(const Dataset& dataset) { return std::max<std::size_t>(dataset.labels.size(), 1); }

/// In a random order, but the larger first, since small ones even out the rest.
std::vector<Rows> shuffled_groups(const Dataset& dataset, const Rows& rows, std::uint64_t seed) {
  std::map<std::string, std::size_t> positions;
  std::vector<Rows> groups;
  for (const int row : rows) {
    const auto [entry, is_new] = positions.try_emplace(dataset.examples[row].group, groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(row);
  }
  Random(seed).shuffle(groups);
  std::ranges::stable_sort(groups, std::greater(), &Rows::size);
  return groups;
}

/// Gives each group to the part that has the fewest of its classes so far.
std::vector<std::vector<Rows>> deal(const Dataset& dataset, const std::vector<Rows>& groups, std::size_t count) {
  std::vector<std::vector<Rows>> parts(count);
  std::vector<std::vector<Index>> by_class(count, std::vector<Index>(class_count(dataset)));
  std::vector<Index> sizes(count);
  for (const Rows& group : groups) {
    std::vector<std::pair<Index, Index>> loads(count);
    for (std::size_t part = 0; part < count; ++part) {
      loads[part].second = sizes[part];
      for (const int row : group) loads[part].first += by_class[part][dataset.examples[row].first_label()];
    }
    const auto part = std::ranges::min_element(loads) - loads.begin();
    parts[part].push_back(group);
    sizes[part] += std::ssize(group);
    for (const int row : group) ++by_class[part][dataset.examples[row].first_label()];
  }
  return parts;
}

Split split_off(std::string name, const Rows& rows, Rows held_out) {
  std::ranges::sort(held_out);
  Split split{std::move(name), {}, std::move(held_out)};
  std::ranges::set_difference(rows, split.held_out, std::back_inserter(split.training));
  return split;
}

}  // namespace

std::vector<Split> folds_named(const std::vector<std::string>& names) {
  constexpr std::size_t max_folds = 1000;
  Rows rows;
  std::map<std::pair<std::size_t, std::string>, Rows> members;  // by length first, so that 2 precedes 10
  for (int row = 0; row < std::ssize(names); ++row)
    members[{names[row].size(), names[row]}].push_back(rows.emplace_back(row));
  if (members.size() > max_folds)
    throw Error(fmt::format("the data has {} folds; the limit is {}", members.size(), max_folds));
  std::vector<Split> folds;
  folds.reserve(members.size());
  for (const auto& [key, held_out] : members) folds.push_back(split_off(key.second, rows, held_out));
  return folds;
}

std::vector<Split> make_folds(const Dataset& dataset, int count) {
  const Rows rows = dataset.development_rows();
  std::vector<std::string> names(rows.size());
  int number = 0;
  for (const std::vector<Rows>& part : deal(dataset, shuffled_groups(dataset, rows, 0), count)) {
    ++number;
    for (const Rows& group : part) {
      for (const int row : group) names[row] = std::to_string(number);
    }
  }
  std::vector<Split> folds = folds_named(names);
  if (folds.size() < 2) throw Error("the data has only one recording, so nothing is left to train on");
  return folds;
}

Split make_validation(const Dataset& dataset, const Rows& rows, double share, std::uint64_t seed) {
  if (share == 0) return {"", rows, {}};
  std::vector<Index> left(class_count(dataset));
  for (const int row : rows) ++left[dataset.examples[row].first_label()];
  const auto count = static_cast<std::size_t>(std::min(std::round(1 / share), static_cast<double>(rows.size())));
  Rows held_out;
  for (const std::vector<Rows>& part : deal(dataset, shuffled_groups(dataset, rows, seed), count)) {
    for (const Rows& group : part) {
      std::vector<Index> after = left;
      if (std::ranges::any_of(group, [&](int row) { return --after[dataset.examples[row].first_label()] == 0; }))
        continue;
      left = after;
      held_out.insert(held_out.end(), group.begin(), group.end());
    }
    if (!held_out.empty()) return split_off("", rows, held_out);
  }
  throw Error("no recording can be held out for validation without losing a class; set train.validation=0");
}

}  // namespace sonoflow
