#include "nodes/kernels/product/linear.hpp"

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/product/primitives.hpp"
#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::kernels {
namespace {

/// A factor of the products: the values themselves, or a copy of them in bf16.
class Factor {
 public:
  Factor(Host host, bool bf16, const float* values, Index rows, Index columns)
      : values_(values),
        columns_(columns),
        rounded_(bf16 ? host.scratch<std::uint16_t>(rows * columns) : Scratch<std::uint16_t>(nullptr, nullptr)) {
    if (!bf16) return;
    host.parallel_pieces(rows * columns, 1 << 16,
                         [&](Index first, Index count) { to_bf16(values + first, &rounded_[first], count); });
  }

  /// The factor from one of its elements on.
  struct Part {
    const Factor* whole;
    Index first;
    bool transposed = false;
  };

  /// out = left * right, or out += that.
  static void multiply(Host host, Matmul size, Part left, Part right, bool add, float* out) {
    if (!left.whole->rounded_) {
      const auto operand = [](Part part) {
        return Operand{part.whole->values_ + part.first, part.whole->columns_, part.transposed};
      };
      (size.*(add ? &Matmul::add : &Matmul::assign))(operand(left), operand(right), out, size.columns);
      return;
    }
    using Memory = dnnl::memory;
    const auto layout = [](Part part, Index rows, Index columns) {
      const Index stride = part.whole->columns_;
      return Memory::desc({rows, columns}, Memory::data_type::bf16,
                          part.transposed ? Memory::dims{1, stride} : Memory::dims{stride, 1});
    };
    dnnl::post_ops after;
    if (add) after.append_sum();
    const Primitive product(
        host, dnnl::matmul::primitive_desc(cpu_engine(), layout(left, size.rows, size.depth),
                                           layout(right, size.depth, size.columns),
                                           {{size.rows, size.columns}, Memory::data_type::f32, Memory::format_tag::ab},
                                           shareable_attributes(after)));
    product(host, {{DNNL_ARG_SRC, &left.whole->rounded_[left.first]},
                   {DNNL_ARG_WEIGHTS, &right.whole->rounded_[right.first]},
                   {DNNL_ARG_DST, out}});
  }

 private:
  const float* values_;
  Index columns_;
  Scratch<std::uint16_t> rounded_;
};

/// Every piece reads all of the other factor. If that overflows the cache, pieces must be large.
Index piece_size(Index count, Index other_factor_size, Index usual) {
  return other_factor_size <= 1 << 18 ? usual : ceil_div(count, 2 * ceil_div(count, 2 * 320));
}

}  // namespace

void Linear::forward(Host host, Index rows, const float* x, const float* weights, const float* bias, float* y) const {
  const Factor left(host, bf16, x, rows, inputs), right(host, bf16, weights, inputs, outputs);
  host.parallel_pieces(rows, std::max<Index>(piece_size(rows, inputs * outputs, 96), 32),
                       [&](Index first, Index count) {
                         Factor::multiply(host, {count, outputs, inputs}, {&left, first * inputs}, {&right, 0}, false,
                                          y + first * outputs);
                         for (Index row = first; row < first + count; ++row)
                           add_scaled(bias, 1, y + row * outputs, outputs);
                       });
}

void Linear::backward(Host host, Index rows, const float* x, const float* weights, const float* y_gradient,
                      Gradients gradients) const {
  const Factor slopes(host, bf16, y_gradient, rows, outputs);
  const Factor values(host, bf16 && gradients.weights != nullptr, x, rows, inputs);
  const Factor matrix(host, bf16 && gradients.input != nullptr, weights, inputs, outputs);
  // A piece of the weights' gradient takes in a group of rows. Small weights allow many, whose sums are added last.
  const Index size = inputs * outputs, groups = size <= 1 << 18 ? std::min<Index>(ceil_div(rows, 2048), 32) : 1;
  const Index inputs_per_piece = piece_size(inputs, rows / groups * outputs, 32),
              rows_per_piece = piece_size(rows, size, 96);
  const Index weight_pieces = gradients.weights != nullptr ? groups * ceil_div(inputs, inputs_per_piece) : 0;
  const Index row_pieces = gradients.input != nullptr ? ceil_div(rows, rows_per_piece) : 0;
  const auto sums = host.scratch(weight_pieces > 0 ? (groups - 1) * size : 0);
  host.parallel_for(weight_pieces + row_pieces + 1, [&](Index piece) {
    if (piece < weight_pieces) {
      const Index group = piece / (weight_pieces / groups), first = piece % (weight_pieces / groups) * inputs_per_piece;
      const Index row = group * rows / groups, count = (group + 1) * rows / groups - row;
      Factor::multiply(host, {std::min(inputs_per_piece, inputs - first), outputs, count},
                       {&values, row * inputs + first, true}, {&slopes, row * outputs}, group == 0,
                       (group == 0 ? gradients.weights : &sums[(group - 1) * size]) + first * outputs);
    } else if (piece < weight_pieces + row_pieces) {
      const Index first = (piece - weight_pieces) * rows_per_piece;
      Factor::multiply(host, {std::min(rows_per_piece, rows - first), inputs, outputs}, {&slopes, first * outputs},
                       {&matrix, 0, true}, false, gradients.input + first * inputs);
    } else if (gradients.bias != nullptr) {
      add_rows(y_gradient, rows, outputs, 1, gradients.bias);
    }
  });
  if (weight_pieces > 0) add_rows(sums.get(), groups - 1, size, 1, gradients.weights);
}

}  // namespace sonoflow::kernels
