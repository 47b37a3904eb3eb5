#include "nodes/kernels/product/linear.hpp"

#include <functional>

#include "nodes/kernels/product/few_rows.hpp"
#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::kernels {
namespace {

// The sizes of the parallel pieces were measured on the dense layers of the DCNNs and the first layer of the GRU.
// Changing one changes the last bits of a trained model.
constexpr Index floats_in_cache = 262'144;  // 1 MB, about a core's second-level cache
constexpr Index usual_rows_per_piece = 96;
constexpr Index least_rows_per_piece = 32;
constexpr Index usual_inputs_per_piece = 32;
constexpr Index largest_piece = 320;
constexpr Index rows_per_group = 2048;
constexpr Index most_groups = 32;

/// The size of the pieces in which one factor's `count` rows are multiplied. Every piece reads all of the other
/// factor. If that overflows the cache, the pieces are large, and even in number.
Index piece_size(Index count, Index other_factor_size, Index usual) {
  if (other_factor_size <= floats_in_cache) return usual;
  const Index pairs = ceil_div(count, 2 * largest_piece);
  return ceil_div(count, 2 * pairs);
}

/// Whether our own loop beats oneDNN's, as measured on layers from 64 x 16 to 768 x 3072.
bool has_few_rows(const Linear& layer, Index rows) {
  constexpr Index most_rows = 64, most_weights = 65'536;
  return layer.precision == Precision::f32 && rows <= most_rows && layer.inputs * layer.outputs <= most_weights;
}

void add_bias(const float* bias, Index rows, Index outputs, float* y) {
  if (bias == nullptr) return;
  for (Index row = 0; row < rows; ++row) add_scaled(bias, 1, y + row * outputs, outputs);
}

/// The pieces of all gradients go into one list, so that any thread can take any of them.
using Tasks = std::vector<std::function<void()>>;

/// x_gradient = y_gradient * the weights, transposed
void plan_input_gradient(Host host, const Linear& layer, Index rows, const Factor& weights, const Factor& y_gradient,
                         float* x_gradient, Tasks& tasks) {
  const Index rows_per_piece = piece_size(rows, layer.inputs * layer.outputs, usual_rows_per_piece);
  const FactorPart right{.factor = &weights, .first = 0, .stride = layer.outputs, .transposed = true};
  for (Index first = 0; first < rows; first += rows_per_piece) {
    const Matmul product{std::min(rows_per_piece, rows - first), layer.inputs, layer.outputs};
    const FactorPart left{.factor = &y_gradient, .first = first * layer.outputs, .stride = layer.outputs};
    float* out = x_gradient + first * layer.inputs;
    tasks.emplace_back([=] { product.compute(host, left, right, Store::assign, out); });
  }
}

/// Small weights give too few pieces for many threads, so their gradient's sum over the rows is cut into groups too.
Index group_count(const Linear& layer, Index rows) {
  if (layer.inputs * layer.outputs > floats_in_cache) return 1;
  return std::min(ceil_div(rows, rows_per_group), most_groups);
}

/// weight_gradient += x, transposed, * y_gradient, for the first group of rows. Each later group assigns its share to
/// the next matrix of `later_sums`.
void plan_weight_gradient(Host host, const Linear& layer, Index rows, const Factor& x, const Factor& y_gradient,
                          float* weight_gradient, float* later_sums, Tasks& tasks) {
  const Index groups = group_count(layer, rows);
  const Index inputs_per_piece = piece_size(layer.inputs, rows / groups * layer.outputs, usual_inputs_per_piece);
  for (Index group = 0; group < groups; ++group) {
    const Index first_row = group * rows / groups;
    const Index end_row = (group + 1) * rows / groups;
    const Store store = group == 0 ? Store::add : Store::assign;
    float* sum = group == 0 ? weight_gradient : later_sums + (group - 1) * layer.inputs * layer.outputs;
    const FactorPart right{.factor = &y_gradient, .first = first_row * layer.outputs, .stride = layer.outputs};
    for (Index first = 0; first < layer.inputs; first += inputs_per_piece) {
      const Matmul product{std::min(inputs_per_piece, layer.inputs - first), layer.outputs, end_row - first_row};
      const FactorPart left{
          .factor = &x, .first = first_row * layer.inputs + first, .stride = layer.inputs, .transposed = true};
      float* out = sum + first * layer.outputs;
      tasks.emplace_back([=] { product.compute(host, left, right, store, out); });
    }
  }
}

}  // namespace

void Linear::forward(Host host, Index rows, const float* x, const float* weights, const float* bias, float* y) const {
  if (has_few_rows(*this, rows)) {
    multiply_few_rows({rows, outputs, inputs}, x, weights, y);
    return add_bias(bias, rows, outputs, y);
  }
  const Factor values(host, precision, x, rows * inputs);
  const Factor matrix(host, precision, weights, inputs * outputs);
  const FactorPart right{.factor = &matrix, .first = 0, .stride = outputs};
  const Index rows_per_piece = std::max(piece_size(rows, inputs * outputs, usual_rows_per_piece), least_rows_per_piece);
  host.parallel_pieces(rows, rows_per_piece, [&](Index first, Index count) {
    const FactorPart left{.factor = &values, .first = first * inputs, .stride = inputs};
    Matmul{count, outputs, inputs}.compute(host, left, right, Store::assign, y + first * outputs);
    add_bias(bias, count, outputs, y + first * outputs);
  });
}

void Linear::backward(Host host, Index rows, const float* x, const float* weights, const float* y_gradient,
                      Gradients gradients) const {
  const bool wants_weights = gradients.weights != nullptr;
  const bool wants_input = gradients.input != nullptr;
  const Index weight_count = inputs * outputs;
  const Factor slopes(host, precision, y_gradient, rows * outputs);
  const Factor values(host, precision, x, wants_weights ? rows * inputs : 0);
  const Factor matrix(host, precision, weights, wants_input ? weight_count : 0);
  const Index later_groups = wants_weights ? group_count(*this, rows) - 1 : 0;
  const auto later_sums = host.scratch(later_groups * weight_count);

  Tasks tasks;
  if (wants_weights) {
    plan_weight_gradient(host, *this, rows, values, slopes, gradients.weights, later_sums.get(), tasks);
    if (gradients.bias != nullptr) tasks.emplace_back([&] { add_rows(y_gradient, rows, outputs, 1, gradients.bias); });
  }
  if (wants_input) plan_input_gradient(host, *this, rows, matrix, slopes, gradients.input, tasks);
  host.parallel_for(std::ssize(tasks), [&](Index i) { tasks[i](); });
  if (later_groups > 0) add_rows(later_sums.get(), later_groups, weight_count, 1, gradients.weights);
}

}  // namespace sonoflow::kernels
