// What every node that computes must pass, ours and others'. A check throws a Violation, or the
// node's own Error.
#pragma once

#include "engine/check/node_under_test.hpp"

namespace sonoflow::check {

/// NaN if any value is.
double largest(const Doubles& values);

/// Whether no value is further from the expected one than `tolerance` times the largest of those.
bool is_close(Doubles values, const Doubles& expected, double tolerance);

/// It writes every output and nothing else, and leaves its inputs alone. In training it has the same weights, whatever
/// its shapes. Outside training it gives the same with its weights bound, and whether or not it knows a length in
/// advance.
void check_outputs(const Trial& trial, bool training);

/// Outside training, a clip gets the same bits alone and at any place in batches of several sizes.
void check_batches(const Trial& trial);

/// If it declares a reach in time, or a state, stretches of a clip give what the whole clip gives there.
void check_stretches(const Trial& trial);

/// What to take finite differences of.
struct Differences {
  std::function<Doubles(const Given&)> reference{};  // in double precision; without it, the node's own `forward`
  double tolerance = 2e-3;                           // as a share of the largest gradient
};
/// At a spread of positions in each input and weight; also with some gradients not wanted, and with a sum already in
/// the weights' gradients.
void check_gradients(const Trial& trial, bool training, const Differences& differences = {});

/// Zeros, denormal and huge values, and the shortest clip that it accepts, give finite results.
/// With `may_refuse`, an error is as good.
void check_edge_inputs(const Trial& trial, bool training, bool may_refuse);

/// The same bits again, on 1 and 8 threads, and from several callers at once.
void check_repeatability(const Trial& trial, bool training);

/// Seconds for each clip, forward and, if it has a gradient, backward.
std::pair<double, double> time_calls(const Trial& trial);

}  // namespace sonoflow::check
