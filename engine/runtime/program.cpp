#include "engine/runtime/program.hpp"

#include "engine/support/hash.hpp"

namespace sonoflow {

Program::Program(const Model& model, const Link& output, const sono_layout& layout)
    : network(model.graph, audio_spec(layout), std::ssize(model.labels), model.graph.upstream({output.node})),
      weights(model.weights_for(network)),
      route(network, {network.slot(output)}, NodeSet(network.size(), true)),
      blocks(network, route.targets[0]) {}

Batch Program::run(Batch samples) const {
  Pass pass(route, weights);
  pass.supply({}, std::move(samples));
  pass.forward();
  return pass.value(route.targets[0]);
}

Programs::Programs(const Model& model, Link output, std::span<const std::string> paths)
    : model_(&model), output_(std::move(output)), reader_(model.graph.nodes[0]) {
  const std::array stand_ins{assumed_media, sono_media{assumed_media.rate, 1, assumed_media.length}};
  std::exception_ptr first_error;
  std::optional<sono_layout> suitable;
  for (std::size_t i = 0; !suitable && i < stand_ins.size() + std::min<std::size_t>(paths.size(), 100); ++i) {
    try {
      const Recording recording =
          i < stand_ins.size() ? reader_.plan("", stand_ins[i]) : reader_.probe(paths[i - stand_ins.size()]);
      if (!recording.error.empty()) continue;
      prepared(recording.layout);
      suitable = recording.layout;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (!suitable) std::rethrow_exception(first_error);
  first_ = &(*this)[*suitable];
}

Program& Programs::prepared(const sono_layout& layout) {
  return programs_.try_emplace({layout.rate, layout.channels, layout.clip_length}, *model_, output_, layout)
      .first->second;
}

const Program& Programs::operator[](const sono_layout& layout) {
  const std::scoped_lock lock(mutex_);
  Program& program = prepared(layout);
  if (!program.loaded) program.network.load();
  program.loaded = true;
  return program;
}

std::string Programs::digest() const {
  return sonoflow::digest(
      fmt::format("{} {}:{} {}", model_->digest(), output_.node, output_.port, first_->network.file_digests()));
}

}  // namespace sonoflow
