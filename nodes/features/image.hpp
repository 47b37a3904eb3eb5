#pragma once

#include <sonoflow/node.hpp>

#include "nodes/features/colours.hpp"
#include "nodes/kernels/product/banded.hpp"
#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {

struct Image {
  static constexpr Info info{
      .name = "image",
      .summary =
          "Draws each map of [..., frequency, time] or [..., time, frequency] as [..., colour, row, column]: RGB "
          "from 0 to 1, scaled from the map's minimum to its maximum, with low frequencies at the bottom."};

  std::string scale = "linear";
  double range = 80;
  std::string colours = "viridis";
  Index size = 224;

  void parameters(Parameters& p) {
    p.add("scale", scale, "decibels: of a power or magnitude. linear: the values as they are.")
        .words("linear decibels");
    p.add("range", range, "With decibels, anything further below the maximum gets the first colour.")
        .unit("dB")
        .range(1, 300);
    p.add("colours", colours, "The colour map, of 256 levels.").words("viridis grey");
    p.add("size", size, "Height and width, after an antialiased bilinear resize.").unit("pixels").range(1, 4096);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    const bool rows_last = spec.ends_with({"time", "frequency"});
    if (!rows_last) spec.require_last({"frequency", "time"});
    spec.count(spec.rank() - 2, spec.rank());  // refuses a length that is not fixed
    shading_ = {spec.axis("frequency").size, spec.axis("time").size, rows_last,
                scale == "decibels" ? kernels::decades_of(spec.quantity, range) : 0};
    if (scale == "decibels" && shading_.decades == 0)
      fail("scale = \"decibels\" needs a power or a magnitude, but got ", spec.quantity, " values");
    if (scale != "decibels" && range != Image().range)
      setup.warn("an image ignores range unless its scale is decibels");
    across_ = Resizer(shading_.columns, size);
    down_ = Resizer(shading_.rows, size);
    spec.axes.resize(spec.rank() - 2);
    setup.set_macs(spec.size() * 3 * (shading_.rows * std::ssize(across_.weights) + size * std::ssize(down_.weights)));
    spec.axes.insert(spec.axes.end(), {{"colour", 3}, {"row", size}, {"column", size}});
    spec.quantity = "rgb";
    setup.set_local();
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    const Index pixels = shading_.rows * shading_.columns;
    const bool grey = colours == "grey";
    call.parallel_for(call.input().size() / pixels, [&](Index map) {
      const auto levels = call.scratch<std::uint8_t>(pixels);
      const Index rows = shading_.rows, columns = shading_.columns;
      const auto plane = call.scratch(rows * std::max(columns, size)),
                 turned = call.scratch(rows * std::max(columns, size));
      shading_(call, &call.input()[map * pixels], levels.get());
      for (Index channel = 0; channel < 3; ++channel) {
        std::array<float, 256> palette{};
        for (int i = 0; i < 256; ++i)
          palette[i] = static_cast<float>(grey ? i : kernels::colour_part(kernels::viridis[i], channel)) / 255;
        for (Index i = 0; i < pixels; ++i) plane[i] = palette[levels[i]];
        float* out = &call.output()[(3 * map + channel) * size * size];
        kernels::transpose(plane.get(), {1, rows, columns}, turned.get());
        kernels::mix_rows(across_.bands, across_.weights.data(), turned.get(), rows, plane.get());
        kernels::transpose(plane.get(), {1, size, rows}, turned.get());
        kernels::mix_rows(down_.bands, down_.weights.data(), turned.get(), size, out);
        for (Index i = 0; i < size * size; ++i) out[i] = std::min(out[i], 1.0F);  // rounding may pass it
      }
    });
  }

 private:
  /// Triangles that reach one pixel of the coarser side.
  struct Resizer {
    std::vector<kernels::Band> bands;
    std::vector<float> weights;

    Resizer() = default;
    Resizer(Index from, Index to) {
      const double step = static_cast<double>(from) / static_cast<double>(to), reach = std::max(step, 1.0);
      for (Index pixel = 0; pixel < to; ++pixel) {
        const double centre = (static_cast<double>(pixel) + 0.5) * step - 0.5;
        const Index first = std::max<Index>(static_cast<Index>(std::floor(centre - reach)) + 1, 0);
        const Index end = std::min(static_cast<Index>(std::ceil(centre + reach)), from);
        const auto weight = [&](Index i) { return reach - std::abs(static_cast<double>(i) - centre); };
        double sum = 0;
        for (Index i = first; i < end; ++i) sum += weight(i);
        bands.push_back({first, end - first, std::ssize(weights)});
        for (Index i = first; i < end; ++i) weights.push_back(static_cast<float>(weight(i) / sum));
      }
    }
  };

  kernels::Shading shading_{};
  Resizer across_, down_;
};

}  // namespace sonoflow::nodes
