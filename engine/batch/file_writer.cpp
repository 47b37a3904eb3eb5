#include "engine/batch/file_writer.hpp"

namespace sonoflow {
namespace {

struct PieceStore final : Store {
  bool write_header(std::string_view text) override {
    header = text;
    return true;
  }
  void write(std::string_view text) override { bytes += text; }

  std::string bytes;
};

}  // namespace

FileWriter::FileWriter(const GraphNode& sink, const std::vector<std::string>& labels, const FolderStore* folder)
    : sink_(sink, labels), own_file_(folder != nullptr ? folder->twin() : nullptr) {}

Piece FileWriter::write(const ClipResult& result, JournalEntry& entry) {
  if (!own_file_) {
    PieceStore store;
    std::optional<NodeError> error = sink_.pass(result, store);
    return {std::move(store.header), std::move(store.bytes), std::move(error)};
  }
  if (result.starts_file) own_file_->begin(entry);
  std::optional<NodeError> error = sink_.pass(result, *own_file_);
  failed_ = failed_ || error;
  if (result.ends_file && !failed_) own_file_->end(entry);
  return {.error = std::move(error)};
}

}  // namespace sonoflow
