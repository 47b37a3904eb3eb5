#pragma once

#include "nodes/kernels/vector/feature_names.hpp"
#include "nodes/signal/framing.hpp"
#include "nodes/signal/spectral_shape.hpp"

namespace sonoflow::nodes {

struct Descriptors {
  static constexpr Info info{
      .name = "descriptors",
      .summary =
          "Describes spectra of [..., time, frequency], into [..., feature, time]. It takes the root of a power first, "
          "and gives librosa's spectral_centroid, _bandwidth, _rolloff and _flatness of the magnitudes."};

  std::string measures = kernels::descriptor_names;
  double rolloff = 0.85;

  void parameters(Parameters& p) {
    p.add("measures", measures,
          "Any of these, with spaces between. The first three are in hertz. flux is the Euclidean distance from the "
          "magnitudes of the frame before, and 0 in a clip's first frame.");
    p.add("rolloff", rolloff, "The share of the magnitudes' sum that lies up to the roll-off.").range(0.001, 0.999);
  }

  void prepare(Setup& setup) {
    Spec spec = setup.input();
    if (!is_spectral(spec) || !spec.ends_with({"time", "frequency"})) {
      const bool is_transposed = is_spectral(spec) && spec.ends_with({"frequency", "time"});
      fail("needs a power or a magnitude of [..., time, frequency], but got ", describe_values(spec),
           is_transposed ? "; add a transpose" : "; give it an stft");
    }
    descriptors_ = kernels::parse_measures<kernels::Descriptor>(measures, kernels::descriptor_names);
    is_power_ = spec.quantity == "power";
    const Axis bins = spec.axis("frequency"), time = spec.axis("time");
    if (bins.centres.empty() && bins.step <= 0) fail("needs bins whose frequencies are known, but got ", spec);
    shape_.rolloff_share = static_cast<float>(rolloff);
    for (Index bin = 0; bin < bins.size; ++bin) {
      const double hertz = bins.centres.empty() ? static_cast<double>(bin) * bins.step : bins.centres[bin];
      shape_.frequencies.push_back(static_cast<float>(hertz));
    }
    setup.set_macs(spec.size() * std::ssize(descriptors_));
    spec.axes[spec.rank() - 2] = {"feature", std::ssize(descriptors_)};
    spec.axes.back() = time;
    spec.quantity = kernels::quantity_of(kernels::split_names(measures));
    setup.set_local("time", 1, std::ranges::count(descriptors_, kernels::Descriptor::flux));
    setup.add_output(spec);
  }

  void forward(const Call& call) const {
    for_each_value(call, [&](kernels::Descriptor descriptor, const Frame& frame, Index position) {
      call.output()[position] = shape_.measure(descriptor, frame.magnitudes, frame.previous);
    });
  }

  void backward(const Call& call) const {
    const Tensor gradient = call.input_gradient();
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    for_each_value(call, [&](kernels::Descriptor descriptor, const Frame& frame, Index position) {
      shape_.add_gradient(descriptor, frame.magnitudes, frame.previous, call.output_gradient()[position],
                          &gradient[frame.start], &gradient[frame.previous_start]);
    });
    if (!is_power_) return;
    for (Index i = 0; i < gradient.size(); ++i) {
      const float power = call.input()[i];
      gradient[i] = power > 0 ? gradient[i] / (2 * std::sqrt(power)) : 0;
    }
  }

 private:
  /// The first frame is its own predecessor.
  struct Frame {
    const float *magnitudes = nullptr, *previous = nullptr;
    Index start = 0, previous_start = 0;  // in the input
  };

  /// Calls body(descriptor, frame, position in the output).
  template <class Body>
  void for_each_value(const Call& call, const Body& body) const {
    const Extents spectra = call.input().around(-2);
    const Index frames = spectra.size, bins = spectra.inner, count = std::ssize(descriptors_);
    call.parallel_for(spectra.outer, [&](Index map) {
      const auto roots = call.scratch(2 * bins);  // of two frames in turn
      Frame frame;
      for (Index t = 0; t < frames; ++t) {
        const Index start = (map * frames + t) * bins;
        const float* magnitudes = &call.input()[start];
        if (is_power_) {
          kernels::square_roots(magnitudes, bins, &roots[t % 2 * bins]);
          magnitudes = &roots[t % 2 * bins];
        }
        frame = {magnitudes, t > 0 ? frame.magnitudes : magnitudes, start, t > 0 ? frame.start : start};
        for (Index i = 0; i < count; ++i) body(descriptors_[i], frame, (map * count + i) * frames + t);
      }
    });
  }

  std::vector<kernels::Descriptor> descriptors_;
  kernels::SpectralShape shape_;
  bool is_power_ = false;
};

}  // namespace sonoflow::nodes
