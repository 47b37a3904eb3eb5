// One assembly line carries the files. Its middle stage runs a second line, which carries that file's parts.
// A thread with nothing to do starts another file if it may, and otherwise helps with the parts of one in hand.
#include "engine/runtime/stream.hpp"

#include <deque>
#include <set>

#include "engine/runtime/assembly_line.hpp"
#include "engine/runtime/file_plan.hpp"

namespace sonoflow {
namespace {

// What may be in flight for each thread. One file, and one part of it, always may.
constexpr Index files_per_thread = 8;
constexpr Index clips_per_thread = 8;
constexpr Index blocks_per_thread = 3;  // they are large, and of even size
constexpr Index bytes_per_thread = Index{256} << 20;

constexpr Index files_probed_per_thread = 16;
/// Each kind of audio has a compiled model of its own, which may be large and lasts while a file of that kind is in
/// hand.
constexpr std::size_t most_models_in_group = 8;
/// A file whose receiver would hold back more than this waits for its turn, and then holds back nothing.
constexpr Index most_bytes_held_back = Index{16} << 20;

/// How many items of this size fit the threads' memory, up to `per_thread` for each thread.
Index count_that_fits(Index bytes, Index per_thread) {
  const Index threads = current_threads();
  if (threads == 1) return 1;
  return std::clamp<Index>(threads * bytes_per_thread / std::max<Index>(bytes, 1), 1, threads * per_thread);
}

/// The files that have not been started. They are probed in groups, so that their needs are known beforehand.
class FileQueue {
 public:
  FileQueue(CompiledModels& compiled_models, const std::vector<std::string>& paths, const StreamOptions& options)
      : compiled_models_(&compiled_models), paths_(paths), options_(&options) {}

  bool is_empty() const { return taken_ == std::ssize(paths_); }
  Index next_position() const { return taken_; }

  /// How many files may be in flight along with the next one.
  Index files_at_once() {
    if (group_.empty()) plan_group();
    return files_at_once_;
  }

  /// Follows `files_at_once`.
  FilePlan take() {
    FilePlan plan = std::move(group_.front());
    group_.pop_front();
    ++taken_;
    return plan;
  }

 private:
  void probe_group() {
    const Index count = std::min(files_probed_per_thread * current_threads(), std::ssize(paths_) - taken_);
    if (options_->probed.empty()) {
      std::ranges::move(compiled_models_->reader().probe(paths_.subspan(taken_, count)), std::back_inserter(probed_));
    } else {
      std::ranges::copy(options_->probed.subspan(taken_, count), std::back_inserter(probed_));
    }
  }

  void plan_group() {
    const profile::Detail serial("letting in");
    if (probed_.empty()) probe_group();
    files_at_once_ = std::ssize(paths_);
    std::set<const CompiledModel*> models;
    while (!probed_.empty() && models.size() < most_models_in_group) {
      const FilePlan& plan = group_.emplace_back(*compiled_models_, std::move(probed_.front()), options_->in_blocks);
      probed_.pop_front();
      models.insert(plan.compiled.get());
      const bool fills_memory_alone = plan.part_count > 1 && plan.part_bytes > bytes_per_thread;
      const Index allowed = fills_memory_alone ? 1 : count_that_fits(plan.part_bytes, files_per_thread);
      files_at_once_ = std::min(files_at_once_, allowed);
    }
    if (models.size() == most_models_in_group) files_at_once_ = std::min<Index>(files_at_once_, current_threads());
  }

  CompiledModels* compiled_models_;
  std::span<const std::string> paths_;
  const StreamOptions* options_;
  Index taken_ = 0;
  std::deque<Recording> probed_;  // after the group
  std::deque<FilePlan> group_;
  Index files_at_once_ = 1;
};

struct FileJob {
  Index position;
  FilePlan plan;
  std::unique_ptr<FileReceiver> receiver{};
  std::vector<std::size_t> outputs{};  // that the receiver needs
  bool is_computed = false;
};

struct PartJob {
  Index index;
  FilePart part;
  std::unique_ptr<PartPass> pass{};
  std::vector<ClipResult> results{};
};

class Stream {
 public:
  using ReceiverOpener = std::function<std::unique_ptr<FileReceiver>(Index)>;

  Stream(CompiledModels& compiled_models, const ReceiverOpener& open_receiver, const StreamOptions& options)
      : compiled_models_(&compiled_models), open_receiver_(&open_receiver), options_(&options) {}

  /// Does files from the queue for as long as they allow the same number in flight.
  void run_files(FileQueue& queue) {
    const Index files_at_once = queue.files_at_once();
    AssemblyLine<FileJob> line(files_at_once, Waiting::helps_others);
    add_stage(line, Order::any, [&](FileJob& file) { start(file); });
    add_stage(line, Order::in_turn, [&](FileJob& file) { finish(file); });
    line.run([&]() -> std::unique_ptr<FileJob> {
      const ActivityScope planning(callers_activity_);
      if (queue.is_empty() || queue.files_at_once() != files_at_once) return nullptr;
      const Index position = queue.next_position();
      return std::make_unique<FileJob>(position, queue.take());
    });
  }

 private:
  static const Recording& recording_of(const FileJob& file) { return *file.plan.recording; }
  static const Recording& recording_of(const PartJob& job) { return *job.part.recording; }

  /// Whichever thread runs the stage, a crash in it is traced to its file.
  template <class Job, class Work>
  void add_stage(AssemblyLine<Job>& line, Order order, Work work) const {
    line.add_stage(order, [this, work](Job& job) {
      const ActivityScope working(callers_activity_.on_file(recording_of(job).path.c_str()));
      work(job);
    });
  }

  void start(FileJob& file) const {
    file.receiver = (*open_receiver_)(file.position);
    Index bytes_held_back = 0;
    for (std::size_t output = 0; output < compiled_models_->outputs().size(); ++output) {
      const Handling handling = file.receiver->handling(output);
      if (handling != Handling::skips) file.outputs.push_back(output);
      if (handling == Handling::holds_back && file.plan.part_count > 1)
        bytes_held_back += file.plan.result_bytes(output);
    }
    if (bytes_held_back <= most_bytes_held_back) compute(file);
  }

  void finish(FileJob& file) {
    if (!file.is_computed) compute(file);
    const profile::Detail serial("in order");
    file.receiver->deliver();
    ++file_in_turn_;
  }

  void compute(FileJob& file) const {
    file.is_computed = true;
    if (!file.plan.error) return run_parts(file);
    for (const std::size_t output : file.outputs) {
      file.receiver->take({.file = file.position,
                           .output = output,
                           .recording = file.plan.recording,
                           .ends_file = true,
                           .error = file.plan.error,
                           .remarks = file.plan.recording->remarks});
    }
  }

  void run_parts(const FileJob& file) const {
    const CompiledModel& compiled = *file.plan.compiled;
    const NodeSet needed = nodes_needed(file);
    CarriedStates states(compiled.stateful_nodes.size());

    const Index parts_per_thread = file.plan.in_blocks ? blocks_per_thread : clips_per_thread;
    const Index parts_at_once = std::min(part_count(file), count_that_fits(file.plan.part_bytes, parts_per_thread));
    AssemblyLine<PartJob> line(parts_at_once, Waiting::stays);
    add_stage(line, Order::any, [&](PartJob& job) { read(job, compiled, needed); });
    for (std::size_t number = 0; number < states.size(); ++number) {
      add_stage(line, Order::any, [](PartJob& job) { job.pass->run_stateless_nodes(); });
      add_stage(line, Order::in_turn, [&, number](PartJob& job) { job.pass->run_stateful_node(number, states); });
    }
    add_stage(line, Order::any, [&](PartJob& job) { make_results(job, file); });
    add_stage(line, Order::in_turn, [&](PartJob& job) { give_to_receiver(job, file); });

    Index next = 0;
    line.run([&]() -> std::unique_ptr<PartJob> {
      if (next == part_count(file)) return nullptr;
      const Index index = next++;
      return std::make_unique<PartJob>(index, file.plan.part(index));
    });
  }

  Index part_count(const FileJob& file) const { return std::min(file.plan.part_count, options_->most_per_file); }

  NodeSet nodes_needed(const FileJob& file) const {
    std::vector<int> last_nodes;
    last_nodes.reserve(file.outputs.size());
    for (const std::size_t output : file.outputs) last_nodes.push_back(compiled_models_->outputs()[output].node);
    return compiled_models_->model().graph.upstream(last_nodes);
  }

  void read(PartJob& job, const CompiledModel& compiled, const NodeSet& needed) const {
    const Reader& reader = compiled_models_->reader();
    const FilePart& part = job.part;
    job.pass = std::make_unique<PartPass>(compiled, needed, part, options_->asks_gates);
    job.pass->read([&] {
      return part.block ? reader.read(*part.recording, part.first, part.end - part.first)
                        : reader.read(*part.recording, part.clip);
    });
  }

  /// Runs the remaining nodes, and lets go of all tensors but the results, which may have to wait for their turn.
  void make_results(PartJob& job, const FileJob& file) const {
    PartPass& pass = *job.pass;
    pass.run_stateless_nodes();
    for (const std::size_t output : file.outputs) {
      ClipResult& result = job.results.emplace_back(pass.result(output));
      result.file = file.position;
      result.starts_file = job.index == 0;
      result.ends_file = job.index + 1 == part_count(file);
      const std::vector<std::string>& of_probing = file.plan.recording->remarks;
      if (result.starts_file) result.remarks.insert(result.remarks.begin(), of_probing.begin(), of_probing.end());
    }
    job.pass.reset();
  }

  void give_to_receiver(PartJob& job, const FileJob& file) const {
    for (ClipResult& result : job.results) file.receiver->take(std::move(result));
    if (file_in_turn_ != file.position) return;
    const profile::Detail serial("in order");
    file.receiver->deliver();
  }

  CompiledModels* compiled_models_;
  const ReceiverOpener* open_receiver_;
  const StreamOptions* options_;
  Activity callers_activity_ = Activity::current();
  std::atomic<Index> file_in_turn_ = 0;  // all files before it have been delivered
};

/// Passes results on as they are.
class PlainReceiver final : public FileReceiver {
 public:
  explicit PlainReceiver(const std::function<void(const ClipResult&)>& receiver) : receiver_(&receiver) {}

  Handling handling(std::size_t /*output*/) const override { return Handling::holds_back; }
  void take(ClipResult result) override { held_.push_back(std::move(result)); }

  void deliver() override {
    for (const ClipResult& result : held_) (*receiver_)(result);
    held_.clear();
  }

 private:
  const std::function<void(const ClipResult&)>* receiver_;
  std::vector<ClipResult> held_;
};

}  // namespace

void stream(CompiledModels& compiled_models, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver, const StreamOptions& options) {
  const auto open_receiver = [&](Index /*file*/) { return std::make_unique<PlainReceiver>(deliver); };
  stream_by_file(compiled_models, paths, open_receiver, options);
}

void stream_by_file(CompiledModels& compiled_models, const std::vector<std::string>& paths,
                    const std::function<std::unique_ptr<FileReceiver>(Index file)>& open_receiver,
                    const StreamOptions& options) {
  FileQueue queue(compiled_models, paths, options);
  Stream files(compiled_models, open_receiver, options);
  while (!queue.is_empty()) files.run_files(queue);
}

}  // namespace sonoflow
