#include "tests/support/small_network.hpp"

#include <sonoflow/random.hpp>

#include "engine/plugins/node_instance.hpp"

namespace sonoflow::testing {

TensorFile small_network_weights(std::uint64_t seed) {
  TensorFile file;
  Random random(seed);
  const auto add = [&](const std::string& name, const std::vector<Index>& shape, double centre = 0) {
    const Index size = checked_size(shape);
    const Buffer values = (file.tensors[name] = {shape, make_buffer(size)}).values;
    const double limit = shape.size() > 1 ? std::sqrt(6 * double(shape[0]) / double(size)) : 0.5;
    for (Index i = 0; i < size; ++i) values[i] = float(centre + random.uniform(-limit, limit));
  };
  for (const auto& [name, shape] : std::map<std::string, std::vector<Index>>{{"first", {16, 3, 3, 3}},
                                                                             {"wide", {64, 16, 3, 3}},
                                                                             {"five", {64, 16, 5, 5}},
                                                                             {"skip", {64, 16, 1, 1}},
                                                                             {"block", {64, 16, 3, 3}},
                                                                             {"joined", {64, 64, 1, 1}},
                                                                             {"fc", {260, 64 * 9}}}) {
    add(name + ".weight", shape);
    if (name != "first" && name != "block") {
      add(name + ".bias", {shape[0]});
      continue;
    }
    for (const char* part : {".weight", ".running_var"}) add(name + "_norm" + part, {shape[0]}, 1);
    for (const char* part : {".bias", ".running_mean"}) add(name + "_norm" + part, {shape[0]});
  }
  add("grouped_w_0", {16, 32, 5, 5});
  add("grouped_b_0", {16});
  return file;
}

void write_small_network(const Workspace& space, std::uint64_t seed) {
  space.write("small.toml", small_network);
  OutputFile file(space / "small.safetensors");
  write_tensor_file(small_network_weights(seed), file);
  file.commit();
}

}  // namespace sonoflow::testing
