// The product of a few rows with a matrix, which reads the matrix where it lies. oneDNN would copy it first.
#pragma once

#include "nodes/kernels/product/matmul.hpp"

namespace sonoflow::kernels {

/// out = left * right, for matrices without gaps. Each sum runs through the depth in order, so a row's bits do not
/// depend on the other rows.
void multiply_few_rows(const Matmul& size, const float* left, const float* right, float* out);

}  // namespace sonoflow::kernels
