// Cutting a long file into overlapping blocks whose results, joined, are those of the whole file.
#pragma once

#include "engine/runtime/batch.hpp"
#include "engine/runtime/network.hpp"

namespace sonoflow {

struct Block {
  Index first_sample, sample_count;  // to read
  Index skipped_steps;               // of its output, which only gave context
  Index first_step, step_count;      // that remain, among the whole file's
};

class Blocks {
 public:
  /// For the nodes before `output`, if the reader gives whole files.
  Blocks(const Network& network, Slot output);

  /// 1 if the file is short, or cannot be cut.
  Index count(Index samples) const;
  /// The whole file's steps on the output's axis of any length.
  Index steps(Index samples) const;
  Block at(Index index, Index samples) const;
  /// The steps of a block's output that count.
  Batch crop(const Block& block, const Batch& output) const;

  /// The first node that needs the whole file at once, or -1.
  int blocker = -1;

 private:
  const Network* network_;
  Slot output_;
  Index hop_ = 0;  // samples for each step of the output; 0 if files are not cut
  Index before_ = 0, after_ = 0, block_steps_ = 0;
};

}  // namespace sonoflow
