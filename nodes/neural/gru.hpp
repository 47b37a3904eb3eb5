#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/kernels/product/linear.hpp"
#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/feature_axes.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/transpose.hpp"
#include "nodes/neural/gru_cell.hpp"
#include "nodes/neural/separate_clips.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

/// The inputs' part of all gates and steps is one large product; only the recurrent part goes step by step.
struct Gru {
  static constexpr Info info{
      .name = "gru",
      .summary =
          "A GRU layer along the segments or frames of [..., step, feature]; chain nodes to stack them. As in Ren "
          "2018, and unlike in PyTorch, the reset gate acts before the recurrent product.",
      .traits = SONO_WHOLE_BATCH};

  Index units = 128;
  std::string direction = "forward";
  std::string output = "sequence";
  std::string precision = "f32";

  void parameters(Parameters& p) {
    p.add("units", units, "Size of the state, in each direction.").range(1, 8192);
    p.add("direction", direction, "both: a second cell runs backwards, and the two states are joined.")
        .words("forward both");
    p.add("output", output,
          "sequence: every step. last: the last step, at which a backward cell has seen that step alone. "
          "final: each cell's state after all steps.")
        .words("sequence last final");
    p.add("precision", precision, "Of the products with the input; sums and weights stay f32.").words("f32 bf16");
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_frames(spec, true);
    cells_ = direction == "both" ? 2 : 1;
    projection_ = {spec.axes.back().size, cells_ * 3 * units, kernels::choose_precision(setup, precision)};
    setup.add_weight("input", {projection_.inputs, cells_, 3, units});  // the gates are update, reset, candidate
    setup.add_weight("bias", {cells_, 3, units});
    setup.add_weight("recurrent", {cells_, units, 3, units});
    setup.set_macs(spec.size() / projection_.inputs * (projection_.inputs + units) * projection_.outputs);
    spec.axes.back() = {"feature", cells_ * units};
    if (output != "sequence") spec.axes.erase(spec.axes.end() - 2);
    spec.quantity.clear();
    setup.add_output(spec);
  }

  /// Glorot's, over the input and recurrent weights of the two gates together and of the candidate.
  void initialize(Weights weights, Random& random) const {
    const auto fill = [&](float* values, Index rows) {
      for (Index row = 0; row < rows; ++row, values += 3 * units) {
        random.fill(values, 2 * units, std::sqrt(6.0 / static_cast<double>(projection_.inputs + 3 * units)));
        random.fill(values + 2 * units, units, std::sqrt(6.0 / static_cast<double>(projection_.inputs + 2 * units)));
      }
    };
    fill(weights[0], projection_.inputs * cells_);
    fill(weights[2], cells_ * units);
    for (Index cell = 0; cell < cells_; ++cell) std::fill_n(weights[1] + cell * 3 * units, 2 * units, 1.0F);
  }

  void forward(const Call& call) const {
    const Trace trace(*this, call);
    apply_linear(call, projection_, call.weight(1), trace.gates);
    for_each_piece(call, trace, [&](Index cell, Index first, Index count) {
      const float* recurrent = call.weight(2) + cell * units * 3 * units;
      const auto state = call.zeros(count * units);
      for (Index turn = 0; turn < turns(trace, cell); ++turn) {
        const auto place = [&](Index i) { return trace.place(first + i, cell, turn); };
        float* gates = trace.gates + 3 * place(0);
        if (turn > 0)
          kernels::Matmul{count, 2 * units, units}.add({state.get(), units}, {recurrent, 3 * units}, gates,
                                                       3 * trace.stride);
        for (Index i = 0; i < count; ++i) {
          std::copy_n(&state[i * units], units, trace.previous + place(i));
          trace.cell(place(i)).open_gates(trace.reset + place(i));
        }
        if (turn > 0) {
          kernels::Matmul{count, units, units}.add({trace.reset + place(0), trace.stride},
                                                   {recurrent + 2 * units, 3 * units}, gates + 2 * units,
                                                   3 * trace.stride);
        }
        for (Index i = 0; i < count; ++i) {
          trace.cell(place(i)).update(&state[i * units]);
          if (const Index at = output_place(trace, first + i, cell, turn); at >= 0)
            std::copy_n(&state[i * units], units, &call.output()[at]);
        }
      }
    });
  }

  void backward(const Call& call) const {
    const Trace trace(*this, call);
    const auto gradients = call.scratch(3 * trace.rows * cells_ * units);  // of the gates' sums
    const auto turned = call.scratch(cells_ * 3 * units * units);
    kernels::transpose(call.weight(2), {cells_, units, 3 * units}, turned.get());
    for_each_piece(call, trace, [&](Index cell, Index first, Index count) {
      const float* recurrent = &turned[cell * 3 * units * units];
      const auto state = call.zeros(count * units), reset = call.scratch(count * units);
      for (Index turn = trace.steps - 1; turn >= 0; --turn) {
        const auto place = [&](Index i) { return trace.place(first + i, cell, turn); };
        if (turn >= turns(trace, cell)) {
          for (Index i = 0; i < count; ++i) std::fill_n(&gradients[3 * place(i)], 3 * units, 0.0F);
          continue;
        }
        for (Index i = 0; i < count; ++i) {
          if (const Index at = output_place(trace, first + i, cell, turn); at >= 0)
            kernels::add_scaled(&call.output_gradient()[at], 1, &state[i * units], units);
          trace.cell(place(i)).update_gradient(&state[i * units], &gradients[3 * place(i)]);
        }
        const float* sums = &gradients[3 * place(0)];
        kernels::Matmul{count, units, units}.assign({sums + 2 * units, 3 * trace.stride},
                                                    {recurrent + 2 * units * units, units}, reset.get(), units);
        for (Index i = 0; i < count; ++i)
          trace.cell(place(i)).reset_gradient(&reset[i * units], &state[i * units], &gradients[3 * place(i)]);
        if (turn > 0)
          kernels::Matmul{count, units, 2 * units}.add({sums, 3 * trace.stride}, {recurrent, units}, state.get(),
                                                       units);
      }
    });
    if (call.weight_gradient(2) != nullptr) add_recurrent_gradient(call, trace, gradients.get());
    projection_.backward(call, trace.rows, call.input().data, call.weight(0), gradients.get(),
                         {call.input_gradient().data, call.weight_gradient(0), call.weight_gradient(1)});
  }

 private:
  /// Enough rows for an efficient recurrent product, and few enough that a batch has work for several threads.
  static constexpr Index most_sequences_together = 24;

  /// What `forward` keeps. `previous` (h) and `reset` (r h) are [sequence][step][cell][unit]; `gates`
  /// has three values for each of theirs. A cell's turn is its step, or counts from the end for the second.
  struct Trace {
    Index units, cells, steps, rows, stride;
    float *gates, *previous, *reset;

    Trace(const Gru& gru, const Call& call)
        : units(gru.units),
          cells(gru.cells_),
          steps(call.input().dim(-2)),
          rows(call.input().around(-1).outer),
          stride(steps * cells * units),
          gates(call.keep(5 * rows * cells * units)),
          previous(gates + 3 * rows * cells * units),
          reset(previous + rows * cells * units) {}

    Index place(Index sequence, Index cell, Index turn) const {
      return sequence * stride + ((cell == 0 ? turn : steps - 1 - turn) * cells + cell) * units;
    }
    kernels::GruCell cell(Index at) const { return {units, gates + 3 * at, previous + at}; }
  };

  /// Those that the output depends on.
  Index turns(const Trace& trace, Index cell) const { return cell == 1 && output == "last" ? 1 : trace.steps; }

  /// Where the state after this turn goes in the output, or -1.
  Index output_place(const Trace& trace, Index sequence, Index cell, Index turn) const {
    if (output == "sequence") return trace.place(sequence, cell, turn);
    return turn + 1 == turns(trace, cell) ? (sequence * cells_ + cell) * units : -1;
  }

  /// Calls body(cell, first sequence, count) in parallel.
  template <class Body>
  void for_each_piece(const Call& call, const Trace& trace, const Body& body) const {
    const Index sequences = trace.rows / trace.steps;
    const Index parts = separate_parts(call);
    const Index groups = parts * ceil_div(sequences / parts, most_sequences_together);
    call.parallel_for(groups * cells_, [&](Index piece) {
      const Index group = piece / cells_;
      const Index first = group * sequences / groups;
      const Index end = (group + 1) * sequences / groups;
      body(piece % cells_, first, end - first);
    });
  }

  void add_recurrent_gradient(const Call& call, const Trace& trace, const float* gradients) const {
    call.parallel_for(3 * cells_, [&](Index piece) {
      const Index gate = piece / cells_, cell = piece % cells_;
      if (turns(trace, cell) == 1) return;  // it has only seen the zero state
      kernels::Matmul{units, units, trace.rows}.add(
          kernels::transposed((gate < 2 ? trace.previous : trace.reset) + cell * units, cells_ * units),
          {gradients + (3 * cell + gate) * units, projection_.outputs},
          call.weight_gradient(2) + (3 * cell * units + gate) * units, 3 * units);
    });
  }

  Index cells_ = 1;
  kernels::Linear projection_{};
};

}  // namespace sonoflow::nodes
