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

/// Empty unless the quantity is a list of names.
inline Names names_in(const std::string& quantity) {
  if (!quantity.starts_with('(') || !quantity.ends_with(')')) return {};
  return split_names(quantity.substr(1, quantity.size() - 2));
}

/// Empty unless the quantity has one name for each feature.
inline Names feature_names(const Spec& spec) {
  const Names names = names_in(spec.quantity);
  return spec.find("feature") >= 0 && std::ssize(names) == spec.axis("feature").size ? names : Names();
}

/// For tensors that are joined along their features, with a prefix for each tensor or with none. A feature without a
/// name is called "value". Empty if nothing has a name.
inline std::string joined_quantity(const std::vector<Spec>& specs, const Names& prefixes) {
  const auto lacks_names = [](const Spec& spec) { return feature_names(spec).empty(); };
  if (prefixes.empty() && std::ranges::all_of(specs, lacks_names)) return "";
  Names all;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    Names names = feature_names(specs[i]);
    names.resize(specs[i].axis("feature").size, "value");
    for (const std::string& name : names) all.push_back(prefixes.empty() ? name : prefixes[i] + '_' + name);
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
