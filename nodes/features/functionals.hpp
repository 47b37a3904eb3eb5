#pragma once

#include <sonoflow/node.hpp>

#include "nodes/features/contour_statistics.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct Functionals {
  static constexpr Info info{.name = "functionals",
                             .summary =
                                 "ComParE's 100 statistics of each contour of [..., contour, time], as "
                                 "[..., feature]: 54 of the smoothed contour, then 46 of its delta."};

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    require_last_axes(spec, "time", "put it before the node that removes time");
    if (spec.rank() < 2 || spec.axes.back().step <= 0)
      fail("needs contours of [..., frequency or coefficient, time], but got ", spec);
    step_ = spec.axes.back().step;
    spec.axes.pop_back();
    spec.axes.back() = {"feature", spec.count(spec.rank() - 1, spec.rank()) * kernels::functional_count};
    spec.quantity.clear();
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Extents contours = call.input().around(-1);
    call.parallel_for(contours.outer, [&](Index i) {
      kernels::compute_functionals(&call.input()[i * contours.size], contours.size, step_,
                                   &call.output()[i * kernels::functional_count]);
    });
  }

 private:
  double step_ = 0;
};

}  // namespace sonoflow::nodes
