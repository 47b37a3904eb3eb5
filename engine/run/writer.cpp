#include "engine/run/writer.hpp"

#include "engine/plugins/gate.hpp"

namespace sonoflow {
namespace {

std::shared_ptr<NodeInstance> make_instance(const GraphNode& node) {
  const ActivityScope creating(node.activity());
  return std::make_shared<NodeInstance>(*node.type, node.settings);
}

/// What takes the record of a dropped clip; null if the writer does not get it.
decltype(sono_node_type::write) writer_of_dropped(const NodeType& type) {
  if (const auto own = gate_functions_of(type).write_dropped) return own;
  return type.has(SONO_FILE_PER_INPUT) ? type.write : nullptr;
}

std::string_view as_text(const void* bytes, std::size_t count) { return {static_cast<const char*>(bytes), count}; }

}  // namespace

std::string seconds_text(Index samples, const Recording& recording) {
  return fmt::format("{:.6f}", recording.seconds(samples));
}

WriterNode::WriterNode(const GraphNode& node, const std::vector<std::string>& labels)
    : node_(&node), shared_(make_instance(node)) {  // one is made in any case, so that wrong settings show at once
  for (const std::string& label : labels) labels_.push_back(label.c_str());
  if (has(SONO_STREAMS) || (has(SONO_FILE_PER_INPUT) && has(SONO_PARALLEL))) shared_.reset();
}

InputWriter::InputWriter(WriterNode& node, FileOpener open_file)
    : node_(&node),
      instance_(node.needs_order() ? node.shared_ : make_instance(node.node())),
      open_file_(std::move(open_file)),
      opens_output_(!node.has_opened_table_) {}

Piece InputWriter::write(const ClipResult& result) {
  const bool per_input = node_->has(SONO_FILE_PER_INPUT);
  piece_.error = result.error;
  // A file with a gap in it would mislead, so after a failure only a table goes on.
  if (result.value && (is_complete_ || !per_input)) piece_.error = call(result, SONO_NOT_CLOSING);
  is_complete_ = is_complete_ && !piece_.error;

  if (result.ends_file && node_->has(SONO_STREAMS) && !opens_output_) {
    const auto error = call(result, is_complete_ ? SONO_CLOSES_COMPLETE : SONO_CLOSES_INCOMPLETE);
    if (!piece_.error) piece_.error = error;
    is_complete_ = is_complete_ && !error;
  }
  if (result.ends_file && is_complete_ && open_file_) {
    file();
    piece_.file = std::move(file_);
    if (digests_) piece_.digests = digests_->digests();
  }
  if (node_->needs_order() && !per_input) node_->has_opened_table_ = !opens_output_;
  return std::exchange(piece_, {});
}

OutputFile& InputWriter::file() {
  if (!file_) {
    file_ = open_file_();
    digests_.emplace();
  }
  return *file_;
}

void InputWriter::take_bytes(std::string_view bytes) {
  opens_output_ = false;
  bytes_written_ += std::ssize(bytes);
  if (open_file_) {
    file().write(bytes);
    if (digests_) digests_->add(bytes);
  } else {
    piece_.bytes += bytes;
  }
}

void InputWriter::take_header(std::string_view bytes) {
  if (node_->has(SONO_FILE_PER_INPUT)) return take_bytes(bytes);
  opens_output_ = false;
  piece_.header = bytes;
}

void InputWriter::seek(Index offset) {
  if (!open_file_) throw Error("only a writer of a file for each input may seek");
  OutputFile& written = file();
  if (digests_ && digests_->length() == offset) return;
  digests_.reset();
  written.seek(offset);
}

template <class Work>
void InputWriter::from_plugin(void* context, const Work& work) {
  InputWriter& writer = *static_cast<InputWriter*>(context);
  try {
    if (!writer.write_error_) work(writer);
  } catch (...) {
    writer.write_error_ = std::current_exception();
  }
}

std::optional<NodeError> InputWriter::call(const ClipResult& result, sono_closing closing) {
  const GraphNode& node = node_->node();
  const profile::Span span(node.name);
  const ActivityScope writing(node.activity());
  const Recording& recording = *result.recording;
  const SpecView view(*result.spec);
  const sono_spec spec = view.raw();
  const std::vector<const char*>& labels = node_->labels_;
  const bool labelled = result.spec->find("class") >= 0 && result.spec->axis("class").size == std::ssize(labels);
  const bool whole = closing != SONO_NOT_CLOSING || recording.is_whole();
  const sono_record record{
      .host = host_services(),
      .file = recording.path.c_str(),
      .start = recording.seconds(whole ? 0 : result.first_sample),
      .end = recording.seconds(whole ? recording.length : result.end_sample),
      .clip = result.clip,
      .clip_count = recording.clip_count(),
      .whole_file = recording.is_whole() ? 1 : 0,
      .opens_output = opens_output_ ? 1 : 0,
      .spec = &spec,
      .tensor = closing != SONO_NOT_CLOSING ? sono_tensor{} : result.value.all(),
      .labels = labelled ? labels.data() : nullptr,
      .context = this,
      .write =
          [](void* context, const void* bytes, std::size_t count) {
            from_plugin(context, [&](InputWriter& writer) { writer.take_bytes(as_text(bytes, count)); });
          },
      .first_step = result.first_step,
      .step_count = result.step_count,
      .closes_file = closing,
      .write_header =
          [](void* context, const void* bytes, std::size_t count) {
            from_plugin(context, [&](InputWriter& writer) { writer.take_header(as_text(bytes, count)); });
          },
      .seek = [](void* context,
                 Index offset) { from_plugin(context, [&](InputWriter& writer) { writer.seek(offset); }); },
      .origins = view.origins()};

  std::optional<NodeError> failure;
  try {
    const FileRemarks collecting(recording.path, piece_.remarks);
    const bool is_dropped = result.is_dropped && closing == SONO_NOT_CLOSING;
    instance_->call(is_dropped ? writer_of_dropped(*node.type) : node.type->write, &record);
  } catch (const Error& error) {
    failure.emplace(node.name, error.what(), node.type->name);
  }
  if (write_error_) std::rethrow_exception(write_error_);
  return failure;
}

}  // namespace sonoflow
