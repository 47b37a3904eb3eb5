#include "engine/batch/sink.hpp"

namespace sonoflow {
namespace {

double seconds(Index samples, const Recording& recording) {
  return static_cast<double>(samples) / static_cast<double>(recording.layout.rate);
}

}  // namespace

std::string seconds_text(Index samples, const Recording& recording) {
  return fmt::format("{:.6f}", seconds(samples, recording));
}

Sink::Sink(const GraphNode& node, const std::vector<std::string>& labels)
    : name_(node.name), instance_(*node.type, node.settings) {
  for (const std::string& label : labels) labels_.push_back(label.c_str());
}

std::optional<NodeError> Sink::pass(const ClipResult& result, Store& store) {
  const NodeType& type = instance_.type();
  const bool streams = type.has(SONO_STREAMS), per_input = type.has(SONO_FILE_PER_INPUT);
  if (result.starts_file) {
    opens_output_ = opens_output_ || streams || per_input;
    complete_ = true;
    header_differs_ = false;
  }
  std::optional<NodeError> error = result.error;
  if (result.value && !header_differs_ && (complete_ || !per_input)) error = call(result, store, SONO_NOT_CLOSING);
  complete_ = complete_ && !error;

  if (result.ends_file && streams && !opens_output_ && !header_differs_) {
    if (auto last = call(result, store, complete_ ? SONO_CLOSES_COMPLETE : SONO_CLOSES_INCOMPLETE); !error)
      error = last;
  }
  return error;
}

NodeError Sink::other_header() const {
  return {name_, "gives other columns than earlier files gave; fix the reader's rate, channels and clip",
          instance_.type().name};
}

template <class Work>
void Sink::guard(void* context, const Work& work) {
  Sink& sink = *static_cast<Sink*>(context);
  try {
    if (!sink.store_error_ && !sink.header_differs_) work(sink);
  } catch (...) {
    sink.store_error_ = std::current_exception();
  }
}

std::optional<NodeError> Sink::call(const ClipResult& result, Store& store, sono_closing closing) {
  const profile::Span span(name_);
  const Recording& recording = *result.recording;
  const SpecView view(*result.spec);
  const sono_spec spec = view.raw();
  const bool labelled = result.spec->find("class") >= 0 && result.spec->axis("class").size == std::ssize(labels_);
  const bool whole = closing != SONO_NOT_CLOSING || recording.is_whole();
  const sono_record record{
      .host = host_services(),
      .file = recording.path.c_str(),
      .start = seconds(whole ? 0 : result.first_sample, recording),
      .end = seconds(whole ? recording.layout.length : result.end_sample, recording),
      .clip = result.clip,
      .clip_count = recording.clip_count(),
      .whole_file = recording.is_whole() ? 1 : 0,
      .opens_output = opens_output_ ? 1 : 0,
      .spec = &spec,
      .tensor = closing != SONO_NOT_CLOSING ? sono_tensor{} : result.value.all(),
      .labels = labelled ? labels_.data() : nullptr,
      .context = this,
      .write =
          [](void* context, const void* bytes, std::size_t count) {
            guard(context, [&](Sink& sink) {
              sink.store_->write({static_cast<const char*>(bytes), count});
              sink.opens_output_ = false;
            });
          },
      .first_step = result.first_step,
      .step_count = result.step_count,
      .closes_file = closing,
      .write_header =
          [](void* context, const void* bytes, std::size_t count) {
            guard(context, [&](Sink& sink) {
              sink.header_differs_ = !sink.store_->write_header({static_cast<const char*>(bytes), count});
              sink.opens_output_ = false;
            });
          },
      .seek = [](void* context, Index offset) { guard(context, [&](Sink& sink) { sink.store_->seek(offset); }); }};

  store_ = &store;
  std::optional<NodeError> failure;
  try {
    instance_.call(&sono_node_type::write, &record);
    if (header_differs_) failure = other_header();
  } catch (const Error& error) {
    failure.emplace(name_, error.what(), instance_.type().name);
  }
  if (store_error_) std::rethrow_exception(store_error_);
  return failure;
}

}  // namespace sonoflow
