#include "engine/cli/commands.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/print_table.hpp"
#include "engine/weights/hub.hpp"

namespace sonoflow::cli {
namespace {

std::string state_of(const HubCopy& copy) {
  return copy.is_damaged() ? "damaged" : fmt::format("{} MB", fs::file_size(copy.path) / 1'000'000);
}

void list(const std::vector<HubFile>& files) {
  std::vector<std::vector<std::string>> rows{{"name", "network", "licence", "downloaded"}};
  for (const HubFile& hub : files) {
    const std::optional<HubCopy> copy = hub.find_copy();
    rows.push_back({hub.name, hub.network, hub.licence, copy ? state_of(*copy) : "no"});
  }
  print_table(rows);
}

bool verify(const HubFile& hub, const HubCopy& copy) {
  if (copy.expected_sha256.empty()) {
    notify::warn(
        fmt::format("{} cannot be checked offline, since a cache without links does not keep its hash", hub.name));
    return true;
  }
  const bool intact = !copy.is_damaged();
  if (intact) {
    fmt::print("{}: intact\n", hub.name);
  } else {
    notify::error(fmt::format("{0} is damaged; `sonoflow weights download {0}` replaces it", hub.name));
  }
  return intact;
}

}  // namespace

ExitCode weights(const Options& options, CallContext& /*context*/) {
  std::vector<HubFile> files;
  for (const std::string& name : options.inputs) {
    const auto hub = find_hub_file(name);
    if (!hub)
      throw UsageError(
          fmt::format("\"{}\" is neither a listed network nor a model's name, such as timm/vgg16.tv_in1k", name));
    files.push_back(*hub);
  }
  if (files.empty() && options.action == "download")
    throw UsageError("name the weights to download; `sonoflow weights` lists some");
  if (files.empty()) files = listed_weights();
  if (options.action == "list") {
    list(files);
    return all_done;
  }
  bool all_intact = true;
  for (const HubFile& hub : files) {
    const std::optional<HubCopy> copy = hub.examine_copy();
    if (options.action == "download") {
      fmt::print("{}\n", hub.download().path.string());
    } else if (copy) {
      all_intact = verify(hub, *copy) && all_intact;
    } else if (!options.inputs.empty()) {
      throw Error(fmt::format("{} has not been downloaded", hub.name));
    }
  }
  return all_intact ? all_done : failed;
}

}  // namespace sonoflow::cli
