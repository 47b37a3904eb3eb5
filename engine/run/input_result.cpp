#include "engine/run/input_result.hpp"

#include "engine/run/input_identity.hpp"
#include "engine/run/notes.hpp"

namespace sonoflow {
namespace {

/// Such an error is one input's own. Any other, such as a full disk, would meet the next input too.
bool is_about_name(const WriteError& error) {
  using enum std::errc;
  return contains(std::array{filename_too_long, not_a_directory, is_a_directory, file_exists, invalid_argument,
                             illegal_byte_sequence, permission_denied, too_many_symbolic_link_levels},
                  error.cause);
}

}  // namespace

InputResult::InputResult(WriterNode& writer, RunOutput& output, JournalEntry& entry, const std::string& reader)
    : writer_(&writer), output_(&output), entry_(&entry), reader_(&reader) {}

void InputResult::take(ClipResult result) {
  // The sample is taken now, while the file is in the page cache.
  if (result.ends_file && !entry_->path.empty()) sample_ = sample_of(*entry_);
  Held& held = held_.emplace_back(std::move(result));
  if (writer_->needs_order()) return;

  write(held);
  held.result.value = {};
  const bool has_remarks = !held.result.remarks.empty() || !held.piece.remarks.empty();
  const bool has_news = held.piece.error || !held.refusal.empty() || has_remarks;
  if (!holds_back() && !has_news && !held.result.ends_file) held_.pop_back();
}

std::optional<NodeError> InputResult::deliver() {
  for (Held& held : held_) {
    if (writer_->needs_order()) write(held);
    add_to_output(held);
  }
  held_.clear();
  return std::exchange(untold_failure_, std::nullopt);
}

void InputResult::write(Held& held) {
  if (is_abandoned_) return;
  if (!input_writer_) {
    InputWriter::FileOpener open_file;
    if (writer_->has(SONO_FILE_PER_INPUT)) open_file = [this] { return output_->open_file(*entry_); };
    input_writer_.emplace(*writer_, open_file);
  }
  try {
    held.piece = input_writer_->write(held.result);
    if (held.piece.file) output_->inspect(*entry_, held.piece);
  } catch (const WriteError& error) {
    if (!is_about_name(error)) throw;
    is_abandoned_ = true;
    held.piece = {};
    held.refusal = error.what();
  }
  if (held.result.ends_file || is_abandoned_) input_writer_.reset();
}

void InputResult::add_to_output(const Held& held) {
  if (!header_differs_ && !output_->add(*entry_, held.piece)) {
    header_differs_ = true;
    refuse("gives other columns than earlier files gave; fix the reader's rate, channels and clip");
  }
  for (const std::string& remark : held.result.remarks) note_warning(*entry_, *reader_, remark);
  for (const std::string& remark : held.piece.remarks) note_warning(*entry_, writer_->node().name, remark);
  if (held.piece.error) fail(*held.piece.error, &held.result);
  if (!held.refusal.empty()) refuse(held.refusal);
  if (held.result.ends_file) end_input(held.piece);
}

void InputResult::end_input(const Piece& last) {
  entry_->sample = sample_;
  try {
    output_->end(*entry_, last);
  } catch (const WriteError& error) {
    if (!is_about_name(error)) throw;
    refuse(error.what());
    output_->end(*entry_, {});
  }
}

void InputResult::fail(const NodeError& error, const ClipResult* clip) {
  if (!entry_->has_failed()) untold_failure_ = error;
  note_failure(*entry_, error, clip);
}

void InputResult::refuse(const std::string& cause) {
  const GraphNode& node = writer_->node();
  fail({node.name, cause, node.type->name}, nullptr);
}

}  // namespace sonoflow
