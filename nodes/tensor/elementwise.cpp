#include "nodes/tensor/elementwise.hpp"

#include "common/posterior.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

void add_activation(Parameters& parameters, std::string& activation) {
  constexpr std::string_view all = function_names;
  static const std::string without_power(all.substr(0, all.rfind(" power")));
  parameters.add("activation", activation, "A function of the result, as in map.").words(without_power.c_str());
}

kernels::Function function_named(const std::string& name) {
  const std::vector<std::string> names = split_names(function_names);
  return static_cast<kernels::Function>(std::ranges::find(names, name) - names.begin());
}

void add_quantity(Parameters& parameters, std::string& quantity) {
  parameters
      .add("quantity", quantity,
           "What the result is, for the nodes after it. A decision is a probability, where the classes sum to 1, a "
           "presence, where each has its own, or a number. auto: what follows from the input.")
      .words("auto none probability log_probability presence logit number samples magnitude power decibels log");
}

std::string chosen_quantity(const std::string& key, const std::string& automatic) {
  if (key == "auto") return automatic;
  return key == "none" ? "" : key;
}

std::string quantity_of_multiple(const std::string& quantity) {
  const bool is_probability = quantity == "probability" || quantity == "log_probability" || quantity == presence;
  return is_probability ? "" : quantity;
}

void warn_of_probabilities(Host host, const char* function, const Spec& argument) {
  if (!holds_probabilities(argument)) return;
  host.warn("a ", function, " gets ", argument, ", which already holds ", argument.quantity,
            " values, and distorts them; leave it out, or give it the scores from before the first softmax or sigmoid");
}

std::string quantity_after(kernels::Function function, const Spec& argument) {
  using enum kernels::Function;
  const std::string& quantity = argument.quantity;
  if (function == none || function == relu) return quantity;
  if (function == sigmoid && argument.ends_with({"class"})) return presence;
  if (function == log) return quantity == "probability" ? "log_probability" : "log";
  if (function == exp && quantity == "log_probability") return "probability";
  if (function == abs && quantity == "samples") return "magnitude";
  if (function == square && (quantity == "magnitude" || quantity == "samples")) return "power";
  if (function == sqrt && quantity == "power") return "magnitude";
  return "";
}

}  // namespace sonoflow::nodes
