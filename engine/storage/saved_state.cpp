#include "engine/storage/saved_state.hpp"

#include <boost/json.hpp>

#include "engine/support/errors.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {

namespace json = boost::json;

constexpr const char* format_version = "1";

std::optional<State> SavedState::load() const {
  if (std::error_code error; !fs::exists(path, error)) return std::nullopt;
  try {
    TensorFile content = read_tensor_file(path);
    auto& metadata = content.metadata;
    if (metadata["sonoflow_state"] != format_version || metadata["task"] != task) return std::nullopt;
    if (metadata["checksum"] != content.checksum(metadata["facts"]))
      throw Error(fmt::format("{} is damaged", path.string()));
    content.copy_values();
    json::parse_options exact;
    exact.numbers = json::number_precision::precise;
    return State{json::parse(metadata["facts"], {}, exact), std::move(content.tensors)};
  } catch (const Error& error) {
    notify::warn(fmt::format("{}; doing that work again", error.what()));
    return std::nullopt;
  }
}

void SavedState::save(const State& state) const {
  if (path.empty()) return;
  TensorFile content{{{"sonoflow_state", format_version}, {"task", task}, {"facts", json::serialize(state.facts)}},
                     state.tensors};
  content.metadata["checksum"] = content.checksum(content.metadata["facts"]);
  try {
    OutputFile file(path);
    write_tensor_file(content, file);
    file.commit_durably();
  } catch (const std::runtime_error& error) {
    notify::warn(fmt::format("going on without saving progress: {}", error.what()));
  }
}

}  // namespace sonoflow
