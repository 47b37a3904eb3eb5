#include "engine/runtime/stream.hpp"

#include <deque>
#include <mutex>

#include "engine/runtime/flow.hpp"
#include "engine/runtime/pass.hpp"

namespace sonoflow {
namespace {

// What may be in flight for each thread. One clip is always let in, however large.
constexpr Index clips_per_thread = 8;
constexpr Index bytes_per_thread = Index{256} << 20;
constexpr std::size_t files_probed_together = 32;

/// The model, prepared for one kind of audio.
struct Program {
  Network network;
  NetworkWeights weights;
  Route route;

  Program(const Model& model, const Link& output, const sono_layout& layout)
      : network(model.graph, audio_spec(layout), std::ssize(model.labels), model.graph.upstream({output.node})),
        weights(model.weights_for(network)),
        route(network, {network.slot(output)}, NodeSet(network.size(), true)) {}

  bool loaded = false;
};

class Stream {
 public:
  Stream(const Model& model, const Link& output, const std::vector<std::string>& paths,
         const std::function<void(const ClipResult&)>& deliver)
      : model_(model),
        output_(output),
        paths_(paths),
        deliver_(deliver),
        reader_(model.graph.nodes[0]),
        flow_(flow_steps(model.graph, false)) {}

  void run() {
    drain(std::unique_lock(mutex_));
    flow_.wait();
    if (error_) std::rethrow_exception(error_);
    if (!window_.empty() || next_.file != std::ssize(paths_)) throw Error("internal error: the run ended early");
  }

 private:
  struct ClipJob final : Job {
    Stream* stream = nullptr;
    ClipResult result;
    const Program* program = nullptr;
    Index footprint = 0;
    std::unique_ptr<Pass> pass;
    bool done = false;  // guarded by the stream's mutex

    void run(int step) override {
      if (program == nullptr) return;
      if (step > 0) return pass->forward(step);
      program->network.blame(0, [&] {
        pass = std::make_unique<Pass>(program->route, program->weights);
        pass->supply({}, stream->reader_.read(*result.recording, result.clip));
      });
    }

    void finish(std::exception_ptr error) override {
      try {
        if (error) std::rethrow_exception(error);
        if (pass) result.value = pass->value(program->route.targets[0]);
      } catch (const std::exception& cause) {
        result.error = cause.what();
      }
      pass.reset();
      std::unique_lock lock(stream->mutex_);
      done = true;
      stream->drain(std::move(lock));
    }
  };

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
        if (window_.empty() || !window_.front().done) break;
        lock.unlock();
        deliver_(window_.front().result);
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
    const Index threads = current_threads();
    while (next_.file < std::ssize(paths_) && std::ssize(window_) < threads * clips_per_thread) {
      if (!next_.recording) open_next_file();
      if (!window_.empty() && bytes_in_flight_ + footprint_ > threads * bytes_per_thread) return;
      ClipJob& job = window_.emplace_back();
      job.stream = this;
      job.program = program_;
      job.footprint = footprint_;
      next_.ends_file = program_ == nullptr || next_.clip + 1 == next_.recording->clip_count();
      job.result = next_;
      ++next_.clip;
      if (next_.ends_file) next_ = {.file = next_.file + 1};
      bytes_in_flight_ += footprint_;
      flow_.submit(job);
    }
  }

  void open_next_file() {
    const std::size_t position = next_.file % files_probed_together;
    if (position == 0) {
      probed_ = reader_.probe(
          std::span(paths_).subspan(next_.file, std::min(files_probed_together, paths_.size() - next_.file)));
    }
    next_.recording = std::make_shared<Recording>(std::move(probed_[position]));
    next_.error = next_.recording->error;
    program_ = nullptr;
    footprint_ = 0;
    if (!next_.error.empty()) return;
    try {
      Program& program = program_for(next_.recording->layout);
      footprint_ = program.network.footprint(next_.recording->clip_length());
      next_.spec = &program.network.spec(program.route.targets[0]);
      program_ = &program;
    } catch (const Error& error) {
      if (programs_.empty() && !fits_usual_audio()) throw;
      next_.error = error.what();
    }
    // Weights that cannot be had are no fault of this file's, so that error ends the run.
    if (program_ != nullptr && !std::exchange(program_->loaded, true)) model_.load(program_->network);
  }

  Program& program_for(const sono_layout& layout) {
    return programs_.try_emplace({layout.rate, layout.channels, layout.clip_length}, model_, output_, layout)
        .first->second;
  }

  /// Tells a wrong graph from a file that does not suit it.
  bool fits_usual_audio() {
    try {
      program_for(reader_.plan("", assumed_media).layout);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const Model& model_;
  const Link& output_;
  const std::vector<std::string>& paths_;
  const std::function<void(const ClipResult&)>& deliver_;
  Reader reader_;

  std::mutex mutex_;
  bool draining_ = false;
  std::exception_ptr error_;

  // Only the thread that is draining uses these.
  std::map<std::array<Index, 3>, Program> programs_;
  std::vector<Recording> probed_;
  ClipResult next_;
  Program* program_ = nullptr;
  Index footprint_ = 0, bytes_in_flight_ = 0;
  std::deque<ClipJob> window_;

  Flow flow_;
};

}  // namespace

void stream(const Model& model, const Link& output, const std::vector<std::string>& paths,
            const std::function<void(const ClipResult&)>& deliver) {
  Stream(model, output, paths, deliver).run();
}

}  // namespace sonoflow
