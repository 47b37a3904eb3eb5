#include "engine/runtime/writer.hpp"

namespace sonoflow {

Writer::Writer(const GraphNode& sink, const Inputs& inputs, const std::vector<std::string>& labels,
               const fs::path& destination)
    : sink_(*sink.type, sink.settings), file_per_input_(sink.type->has(SONO_FILE_PER_INPUT)), paths_{destination} {
  for (const std::string& label : labels) labels_.push_back(label.c_str());
  const std::string extension = '.' + words_of(sink.type->extensions).at(0);
  if (!file_per_input_) {
    if (fs::is_directory(destination))
      throw UsageError("{} is a folder, but {} output is one file", destination.string(), extension);
    file_.emplace(destination);
  } else if (destination.empty()) {
    throw UsageError("{} output is a file for each input; name a folder with -o", extension);
  } else if (inputs.paths.size() > 1 || destination.extension() != extension) {
    paths_ = inputs.mirrored(extension);
    for (fs::path& path : paths_) path = destination / path;
  }
  inputs.refuse_to_overwrite(paths_);
}

std::string Writer::call_sink(const ClipResult& result) {
  const Recording& recording = *result.recording;
  const auto seconds = [&](Index samples) {
    return static_cast<double>(samples) / static_cast<double>(recording.layout.rate);
  };
  const SpecView view(*result.spec);
  const sono_spec spec = view.raw();
  const bool labelled = result.spec->find("class") >= 0 && result.spec->axis("class").size == std::ssize(labels_);
  const sono_record record{.host = host_services(),
                           .file = recording.path.c_str(),
                           .start = seconds(recording.clip_start(result.clip)),
                           .end = seconds(recording.clip_end(result.clip)),
                           .clip = result.clip,
                           .clip_count = recording.clip_count(),
                           .whole_file = recording.is_whole() ? 1 : 0,
                           .opens_output = opens_output_ ? 1 : 0,
                           .spec = &spec,
                           .tensor = result.value.all(),
                           .labels = labelled ? labels_.data() : nullptr,
                           .context = this,
                           .write = [](void* context, const void* bytes, std::size_t count) {
                             Writer& writer = *static_cast<Writer*>(context);
                             try {
                               writer.file_.value().write({static_cast<const char*>(bytes), count});
                               writer.opens_output_ = false;
                             } catch (...) {
                               writer.write_error_ = std::current_exception();
                             }
                           }};
  std::string cause;
  try {
    sink_.call(&sono_node_type::write, &record);
  } catch (const Error& error) {
    cause = fmt::format("{}: {}", sink_.type().name, error.what());
  }
  if (write_error_) std::rethrow_exception(write_error_);
  return cause;
}

std::string Writer::write(const ClipResult& result) {
  if (!file_per_input_) return result.error.empty() ? call_sink(result) : result.error;
  if (result.clip == 0 && result.error.empty()) {
    file_.emplace(paths_[result.file]);
    opens_output_ = true;
  }
  const std::string cause = file_ && result.error.empty() ? call_sink(result) : result.error;
  if (file_ && cause.empty() && result.ends_file) file_->commit();
  if (!cause.empty() || result.ends_file) file_.reset();  // an array with a clip missing would mislead
  return cause;
}

void Writer::finish() {
  if (file_ && !opens_output_) file_->commit();
}

}  // namespace sonoflow
