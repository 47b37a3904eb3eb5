// A convolution with what usually follows it, computed while each image is still in cache.
#pragma once

#include <sonoflow/node.hpp>

#include "nodes/kernels/convolution/convolution.hpp"

namespace sonoflow::nodes {

/// The convolution; then batch normalisation, a bias or neither; then ReLU and max pooling if asked.
/// Rows are steps in time, and columns are bands.
struct ConvolutionLayer {
  kernels::ConvolutionShape shape{};  // its number of rows is that of a usual image, and a call may have another
  bool two_dimensional = true;
  bool norm = false, bias = false, relu = false;
  Index pooled_rows = 1, pooled_columns = 1;  // in a window; a last, short window counts
  int time_axis = 0;                          // the position in the input

  kernels::ConvolutionShape shape_for(Index rows) const;
  Index output_rows(Index rows) const;
  Index output_columns() const;

  void add_weights(Setup& setup) const;
  void initialize(Weights weights, Random& random) const;

  /// With the weights final, the convolution takes over the normalisation and, if it can, the pooling.
  kernels::Convolution bind(Host host, Weights weights) const;
  void forward(const Call& call) const;
  void backward(const Call& call) const;
};

}  // namespace sonoflow::nodes
