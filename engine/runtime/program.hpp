// A model, prepared for each kind of audio that it meets.
#pragma once

#include <mutex>

#include "engine/runtime/blocks.hpp"
#include "engine/runtime/model.hpp"
#include "engine/runtime/pass.hpp"
#include "engine/runtime/reader.hpp"

namespace sonoflow {

struct Program {
  Program(const Model& model, const Link& output, const sono_layout& layout);

  Network network;
  NetworkWeights weights;
  Route route;
  Blocks blocks;
  bool loaded = false;

  const Spec& spec() const { return network.spec(route.targets[0]); }
  /// The output for one clip's samples.
  Batch run(Batch samples) const;
};

/// Any thread may use it.
class Programs {
 public:
  /// Loads the program for usual audio or, if the graph does not suit that, for the first of `paths`
  /// that it does suit. So a wrong graph, or weights that cannot be had, show before any work.
  Programs(const Model& model, Link output, std::span<const std::string> paths = {});

  const Model& model() const { return *model_; }
  const Reader& reader() const { return reader_; }
  /// Throws if the graph does not suit this audio.
  const Program& operator[](const sono_layout& layout);

  /// Of all that decides the results, other than the audio.
  std::string digest() const;

 private:
  Program& prepared(const sono_layout& layout);

  const Model* model_;
  Link output_;
  Reader reader_;
  std::mutex mutex_;
  std::map<std::array<Index, 3>, Program> programs_;
  const Program* first_ = nullptr;
};

}  // namespace sonoflow
