// What the nodes that work value by value share: the names of the functions, and the quantity of a result.
#pragma once

#include <sonoflow/host.hpp>
#include <sonoflow/parameters.hpp>
#include <sonoflow/spec.hpp>

#include "nodes/kernels/vector/curve.hpp"

namespace sonoflow::nodes {

/// Declares the key `activation`, which takes every function of `map` that needs no number.
void add_activation(Parameters& parameters, std::string& activation);

/// In the order of kernels::Function.
inline constexpr const char* function_names =
    "none relu leaky_relu gelu silu sigmoid tanh softplus abs square sqrt cbrt exp log reciprocal power";

kernels::Function function_named(const std::string& name);

/// Declares the key `quantity`, whose default is "auto".
void add_quantity(Parameters& parameters, std::string& quantity);

/// What the key `quantity` says, or else what the node has worked out.
std::string chosen_quantity(const std::string& key, const std::string& automatic);

/// Of sums and multiples of a quantity: the same, but probabilities are no longer such.
std::string quantity_of_multiple(const std::string& quantity);

/// Of a function of values that `argument` describes; empty if it has no name.
std::string quantity_after(kernels::Function function, const Spec& argument);

/// For a softmax or sigmoid. It does not fail, since stored models may have been trained that way.
void warn_of_probabilities(Host host, const char* function, const Spec& argument);

}  // namespace sonoflow::nodes
