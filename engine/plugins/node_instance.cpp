#include "engine/plugins/node_instance.hpp"

#include <sonoflow/extensions/bind.h>

#include <algorithm>
#include <utility>

#include "engine/plugins/gate.hpp"
#include "engine/plugins/setup_services.hpp"
#include "engine/support/buffer.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

namespace {
thread_local FileRemarks* current_remarks = nullptr;
}

FileRemarks::FileRemarks(const std::string& path, std::vector<std::string>& remarks)
    : prefix_(path + ": "), remarks_(&remarks), outer_(std::exchange(current_remarks, this)) {}

FileRemarks::FileRemarks(std::vector<std::string>& remarks)
    : remarks_(&remarks), outer_(std::exchange(current_remarks, this)) {}

FileRemarks::~FileRemarks() { current_remarks = outer_; }

void FileRemarks::warn(const char* message) {
  const std::string_view line = message;
  if (current_remarks == nullptr || !line.starts_with(current_remarks->prefix_)) return notify::warn(message);
  const std::string remark(line.substr(current_remarks->prefix_.size()));
  if (!contains(*current_remarks->remarks_, remark)) current_remarks->remarks_->push_back(remark);
}

const sono_host* host_services() {
  static const sono_host table{
      .parallel_for = [](Index count, void (*body)(void*, Index),
                         void* context) { parallel_for(count, [=](Index i) { body(context, i); }); },
      .allocate = pool_allocate,
      .release = pool_release,
      .warn = FileRemarks::warn};
  return &table;
}

bool PreparedNode::learns() const {
  return std::ranges::any_of(weights, [](const WeightInfo& weight) { return weight.kind != SONO_STATE; });
}

std::string PreparedNode::file_digests() const {
  std::string digests;
  for (const auto& [name, text] : used.texts) digests += digest(text);
  return digests + used.weights_sha256;
}

NodeInstance::NodeInstance(const NodeType& type, const Settings& settings, NodeFiles files)
    : type_(&type), files_(std::move(files)), node_(nullptr, type.destroy) {
  void* node = nullptr;
  if (const sono_error error = type.create(raw_values(settings).data(), &node)) throw Error(error);
  node_.reset(node);
}

PreparedNode NodeInstance::prepare(const std::vector<Spec>& inputs, Index class_count, bool training) {
  const std::vector<SpecView> views(inputs.begin(), inputs.end());
  std::vector<sono_spec> specs(views.size());
  std::ranges::transform(views, specs.begin(), &SpecView::raw);
  std::vector<const double*> origins(views.size());
  std::ranges::transform(views, origins.begin(), &SpecView::origins);

  PreparedNode prepared;
  SetupServices services(prepared, files_, inputs.empty() ? Spec() : inputs[0]);
  sono_setup setup = services.table();
  setup.inputs = specs.data();
  setup.input_origins = origins.data();
  setup.input_count = static_cast<int>(specs.size());
  setup.class_count = class_count;
  setup.training = training ? 1 : 0;
  call(&sono_node_type::prepare, &setup);
  prepared.macs = setup.macs;
  prepared.locality = {setup.hop, setup.before, setup.after};
  prepared.statistic_count = setup.statistic_count;
  prepared.target_use = setup.target_use;
  prepared.state_bytes = setup.state_bytes;

  if (prepared.outputs.empty()) throw Error("declares no output");
  if (prepared.state_bytes > 0 && drops_clips(*type_)) throw Error("drops clips, so it cannot have a state");
  for (WeightInfo& weight : prepared.weights) weight.size = checked_size(weight.shape);
  for (const Spec& spec : prepared.outputs) {
    std::vector<Index> shape(spec.rank());
    std::ranges::transform(spec.axes, shape.begin(), &Axis::size);
    if (spec.rank() > SONO_MAX_AXES || std::ranges::count(shape, any_length) > 1) {
      throw Error(
          fmt::format("gives {}, but a tensor has at most {} axes, one of any length", message(spec), SONO_MAX_AXES));
    }
    checked_size(shape);
  }
  return prepared;
}

void NodeInstance::load(PreparedNode& prepared) {
  if (loaded_) return;
  SetupServices services(prepared, files_);
  sono_setup setup = services.table();
  call(&sono_node_type::load, &setup);
  loaded_ = true;
}

std::shared_ptr<const void> NodeInstance::bind(float* const* weights) const {
  const auto* extension = type_->find_extension<sono_bind>(SONO_BIND);
  if (extension == nullptr) return nullptr;
  void* bound = nullptr;
  call(extension->bind, host_services(), weights, &bound);
  return {bound, extension->release};
}

}  // namespace sonoflow
