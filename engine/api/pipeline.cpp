#include "engine/api/context.hpp"
#include "engine/api/loaded_model.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

LoadedModel::Files in_memory(const LoadedModel& model, const Samples& samples) {
  constexpr Index most_channels = 1024;
  const bool has_format =
      samples.rate >= 1 && samples.rate <= INT32_MAX && samples.channels >= 1 && samples.channels <= most_channels;
  if (!has_format || std::ssize(samples.interleaved) % samples.channels != 0) {
    throw UsageError(fmt::format("{} values are not whole frames of {} channel(s) at {} Hz", samples.interleaved.size(),
                                 samples.channels, samples.rate));
  }
  return LoadedModel::Files::of(
      {model.reader().probe("the samples", samples.interleaved, samples.rate, samples.channels)});
}

}  // namespace

Pipeline::Pipeline(const std::string& name, const PipelineOptions& options)
    : threads_(options.threads), observer_(options.observer) {
  call([&] {
    model_ = std::make_shared<LoadedModel>(name, options.settings, options.tap, Registry::with(options.plugins));
  });
}

void Pipeline::call(const std::function<void()>& work) const {
  if (observer_ != nullptr) {
    notify::with_observer(*observer_, threads_or_all(threads_), work);
  } else if (threads_ > 0) {
    with_threads(threads_, work);
  } else {
    work();
  }
}

const std::vector<std::string>& Pipeline::labels() const { return model_->model().labels; }

std::vector<Output> Pipeline::run(const Samples& samples) const {
  std::vector<Output> outputs;
  call([&] { outputs = model_->outputs(in_memory(*model_, samples)); });
  return outputs;
}

std::vector<Output> Pipeline::run(const std::string& file) const {
  std::vector<Output> outputs;
  call([&] { outputs = model_->outputs({.paths = {file}}); });
  return outputs;
}

Decision Pipeline::classify(const Samples& samples) const {
  Decision decision;
  call([&] { model_->classify(in_memory(*model_, samples), [&](const Decision& only) { decision = only; }); });
  return decision;
}

void Pipeline::classify(const std::vector<std::string>& files, const std::function<void(const Decision&)>& take) const {
  call([&] { model_->classify({.paths = files}, take); });
}

}  // namespace sonoflow
