// What every node that computes must pass, ours and others'. A check throws a Violation, or the
// node's own Error.
#pragma once

#include "engine/check/node_under_test.hpp"

namespace sonoflow::check {

struct Violation : Error {
  using Error::Error;
};

/// NaN if any value is.
double largest(const Doubles& values);

/// It writes every output, leaves its inputs alone, gives a clip the same alone as in a batch, and the
/// same whether or not it knows a length in advance.
void check_outputs(const Trial& trial, bool training);

/// What to take finite differences of.
struct Differences {
  std::function<Doubles(const Given&)> reference{};  // in double precision; without it, the node's own `forward`
  double tolerance = 2e-3;                           // as a share of the largest gradient
};
/// At a spread of positions in each input and weight; also with some gradients not wanted.
void check_gradients(const Trial& trial, bool training, const Differences& differences = {});

/// Zeros, denormal and huge values, and the shortest clip that it accepts, give finite results.
/// With `may_refuse`, an error is as good.
void check_edge_inputs(const Trial& trial, bool training, bool may_refuse);

/// The same bits again, on 1 and 8 threads, and from several callers at once.
void check_repeatability(const Trial& trial, bool training);

/// Seconds for each clip, forward and, if it has a gradient, backward.
std::pair<double, double> time_calls(const Trial& trial);

}  // namespace sonoflow::check
