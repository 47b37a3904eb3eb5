// Names for the entries of a "feature" axis. They travel as the spec's quantity, such as "(centroid, flatness)".
#pragma once

#include <algorithm>
#include <sonoflow/spec.hpp>
#include <sstream>

namespace sonoflow::kernels {

using Names = std::vector<std::string>;

/// The words of a text that separates them by spaces or commas.
inline Names split_names(std::string text) {
  std::ranges::replace(text, ',', ' ');
  Names names;
  std::istringstream words(text);
  for (std::string word; words >> word;) names.push_back(word);
  return names;
}

inline std::string quantity_of(const Names& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return '(' + list + ')';
}

/// Empty unless the quantity has one name for each feature.
inline Names feature_names(const Spec& spec) {
  if (spec.find("feature") < 0 || !spec.quantity.starts_with('(') || !spec.quantity.ends_with(')')) return {};
  const Names names = split_names(spec.quantity.substr(1, spec.quantity.size() - 2));
  return std::ssize(names) == spec.axis("feature").size ? names : Names();
}

/// For tensors that are joined along their features. Empty if one lacks names.
inline std::string joined_quantity(const std::vector<Spec>& specs) {
  Names all;
  for (const Spec& spec : specs) {
    const Names names = feature_names(spec);
    if (names.empty()) return "";
    all.insert(all.end(), names.begin(), names.end());
  }
  return quantity_of(all);
}

/// For a node's `measures` key: the position of each of its words among the `known` ones, as an enum in that order.
template <class Measure>
std::vector<Measure> parse_measures(const std::string& measures, const char* known) {
  const Names choices = split_names(known);
  std::vector<Measure> chosen;
  for (const std::string& name : split_names(measures)) {
    const auto found = std::ranges::find(choices, name);
    if (found == choices.end()) fail("measures holds \"", name, "\", but must be some of ", known);
    const auto measure = static_cast<Measure>(found - choices.begin());
    if (std::ranges::count(chosen, measure) > 0) fail("measures holds ", name, " twice");
    chosen.push_back(measure);
  }
  if (chosen.empty()) fail("measures is empty, but must be some of ", known);
  return chosen;
}

}  // namespace sonoflow::kernels
