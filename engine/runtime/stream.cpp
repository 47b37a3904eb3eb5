#include "engine/runtime/stream.hpp"

#include <deque>

#include "engine/runtime/flow.hpp"

namespace sonoflow {
namespace {

// What may be in flight for each thread. One clip is always let in.
constexpr Index clips_per_thread = 8;
constexpr Index bytes_per_thread = Index{256} << 20;
constexpr Index files_probed_per_thread = 16;

class Stream {
 public:
  Stream(CompiledModels& compiled_models, const std::vector<std::string>& paths,
         const std::function<Delivery(const ClipResult&)>& prepare, const StreamOptions& options)
      : compiled_models_(compiled_models),
        paths_(paths),
        prepare_(prepare),
        options_(options),
        flow_(flow_steps(compiled_models.model().graph, false)) {}

  void run() {
    drain(std::unique_lock(mutex_));
    flow_.wait();
    if (error_) std::rethrow_exception(error_);
    if (!window_.empty() || file_.next.file != std::ssize(paths_)) throw Error("internal error: the run ended early");
  }

 private:
  struct ClipJob final : Job {
    Stream* stream = nullptr;
    ClipResult result;
    std::shared_ptr<const CompiledModel> compiled;
    std::optional<Block> block;
    Index footprint = 0;
    std::unique_ptr<Pass> pass;
    Delivery delivery;

    // Guarded by the stream's mutex.
    bool computed = false, has_turn = false, done = false;
    ClipJob* next_in_file = nullptr;

    void run(int step) override {
      if (compiled == nullptr) return;
      if (step > 0) return pass->forward(step);
      const Recording& recording = *result.recording;
      const FileRemarks collecting(recording.path, result.remarks);
      compiled->network.blame(0, [&] {
        const Reader& reader = stream->compiled_models_.reader();
        pass = std::make_unique<Pass>(compiled->execution, compiled->weights);
        pass->supply({}, block ? reader.read(recording, block->first_sample, block->sample_count)
                               : reader.read(recording, result.clip));
      });
    }

    void finish(std::exception_ptr error) override {
      try {
        if (error) std::rethrow_exception(error);
        if (pass) result.value = pass->value(compiled->execution.outputs[0]);
        if (block) result.value = compiled->blocks.crop(*block, result.value);
      } catch (const std::exception& cause) {
        result.error = NodeError::from(cause);
      }
      pass.reset();
      stream->prepare_from(*this);
    }
  };

  /// The file whose clips or blocks are being let in.
  struct OpenFile {
    ClipResult next;
    std::shared_ptr<const CompiledModel> compiled{};
    Index part = 0, parts = 1, blocks = 1, footprint = 0;
  };

  /// A file's turn passes from clip to clip. Whoever finds one both computed and in turn prepares it.
  void prepare_from(ClipJob& computed) {
    std::unique_lock lock(mutex_);
    computed.computed = true;
    for (ClipJob* job = &computed; job != nullptr && job->computed && job->has_turn && !error_;) {
      lock.unlock();
      try {
        job->delivery = prepare_(job->result);
      } catch (...) {
        lock.lock();
        error_ = std::current_exception();
        return;
      }
      lock.lock();
      job->done = true;
      if (job == unprepared_last_) unprepared_last_ = nullptr;
      job = job->next_in_file;
      if (job != nullptr) job->has_turn = true;
    }
    drain(std::move(lock));
  }

  void join_queue_of_file(ClipJob& job) {
    const std::scoped_lock lock(mutex_);
    job.has_turn = job.result.starts_file || unprepared_last_ == nullptr;
    if (!job.has_turn) unprepared_last_->next_in_file = &job;
    unprepared_last_ = &job;
  }

  /// The serial stage. One thread at a time delivers the finished clips at the window's front and
  /// lets new ones in; any other leaves its clip to that one and goes back to work.
  void drain(std::unique_lock<std::mutex> lock) {
    if (draining_ || error_) return;
    draining_ = true;
    try {
      while (true) {
        lock.unlock();
        admit();
        lock.lock();
        if (window_.empty() || !window_.front().done || error_) break;
        lock.unlock();
        const profile::Detail serial("in order");
        window_.front().delivery();
        bytes_in_flight_ -= window_.front().footprint;
        window_.pop_front();
        lock.lock();
      }
    } catch (...) {
      lock.lock();
      error_ = std::current_exception();
    }
    draining_ = false;
  }

  void admit() {
    const profile::Detail serial("letting in");
    const Index threads = current_threads();
    while (file_.next.file < std::ssize(paths_) && std::ssize(window_) < threads * clips_per_thread) {
      if (!file_.next.recording) open_next_file();
      if (!window_.empty() && bytes_in_flight_ + file_.footprint > threads * bytes_per_thread) return;
      ClipJob& job = window_.emplace_back();
      job.stream = this;
      job.compiled = file_.compiled;
      job.footprint = file_.footprint;
      job.result = file_.next;
      place(job, file_.part);
      file_.next.remarks.clear();
      if (++file_.part == file_.parts) file_ = {{.file = file_.next.file + 1}};
      bytes_in_flight_ += job.footprint;
      join_queue_of_file(job);
      flow_.submit(job);
    }
  }

  void place(ClipJob& job, Index part) const {
    ClipResult& result = job.result;
    result.starts_file = part == 0;
    result.ends_file = part + 1 == file_.parts;
    if (job.compiled == nullptr) return;
    const Recording& recording = *result.recording;
    if (file_.blocks > 1) {
      const Block& block = job.block.emplace(job.compiled->blocks.at(part, recording.length));
      result.first_step = block.first_step;
      result.first_sample = block.first_sample;
      result.end_sample = block.first_sample + block.sample_count;
    } else {
      result.clip = part;
      result.first_sample = recording.clip_start(part);
      result.end_sample = recording.clip_end(part);
    }
  }

  void open_next_file() {
    ClipResult& next = file_.next;
    if (!options_.probed.empty()) probed_.push_back(options_.probed[next.file]);
    if (probed_.empty()) {
      const Index count = std::min(files_probed_per_thread * current_threads(), std::ssize(paths_) - next.file);
      std::ranges::move(compiled_models_.reader().probe(std::span(paths_).subspan(next.file, count)),
                        std::back_inserter(probed_));
    }
    next.recording = std::make_shared<Recording>(std::move(probed_.front()));
    probed_.pop_front();
    const Recording& recording = *next.recording;
    next.remarks = recording.remarks;
    try {
      if (!recording.error.empty()) throw NodeError(compiled_models_.model().graph.nodes[0].name, recording.error);
      const std::shared_ptr<const CompiledModel> held = compiled_models_[recording.spec];
      const CompiledModel& compiled = *held;
      const Index length = recording.length;
      file_.blocks = options_.in_blocks && recording.is_whole() ? compiled.blocks.count(length) : 1;
      file_.footprint =
          footprint(compiled, file_.blocks > 1 ? compiled.blocks.at(0, length).sample_count : recording.clip_length());
      if (file_.blocks > 1) next.step_count = compiled.blocks.steps(length);
      file_.parts = std::min(std::max(file_.blocks, recording.clip_count()), options_.most_per_file);
      next.spec = &compiled.spec();
      file_.compiled = held;
    } catch (const Error& error) {
      next.error = NodeError::from(error);
    }
  }

  Index footprint(const CompiledModel& compiled, Index samples) const {
    if (compiled.network.spec({}).has_fixed_size()) return compiled.network.footprint(samples);
    try {
      const Index bytes = compiled.network.footprint(samples);
      if (bytes > max_clip_bytes)
        throw Error("would take {} GB at once; the limit is {}", bytes >> 30, max_clip_bytes >> 30);
      return bytes;
    } catch (const Error& error) {
      const std::string advice = fmt::format("; set the reader's clip to a length ({})", error.what());
      const int blocker = compiled.blocks.blocker;
      if (blocker < 0) throw Error("is too long for a writer that takes whole files{}", advice);
      const GraphNode& node = compiled_models_.model().graph.nodes[blocker];
      throw NodeError(node.name, "is too long for " + node.title() + ", which needs the whole file at once" + advice);
    }
  }

  CompiledModels& compiled_models_;
  const std::vector<std::string>& paths_;
  const std::function<Delivery(const ClipResult&)>& prepare_;
  StreamOptions options_;

  std::mutex mutex_;
  bool draining_ = false;
  ClipJob* unprepared_last_ = nullptr;  // the last one let in
  std::exception_ptr error_;

  // Only the thread that is draining uses these.
  std::deque<Recording> probed_;
  OpenFile file_;
  Index bytes_in_flight_ = 0;
  std::deque<ClipJob> window_;

  Flow flow_;
};

}  // namespace

void stream(CompiledModels& compiled_models, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver, const StreamOptions& options) {
  stream_by_file(compiled_models, paths, [&](const ClipResult& result) { return [&] { deliver(result); }; }, options);
}

void stream_by_file(CompiledModels& compiled_models, const std::vector<std::string>& paths,
                    const std::function<Delivery(const ClipResult&)>& prepare, const StreamOptions& options) {
  Stream(compiled_models, paths, prepare, options).run();
}

}  // namespace sonoflow
