#include "engine/cli/training.hpp"
#include "engine/data/examples.hpp"
#include "engine/storage/own_files.hpp"

namespace sonoflow::cli {

ExitCode train(const Options& options, const Registry& registry) {
  if (options.output.empty()) throw UsageError("-o must name a file");
  TrainingCommand command(options, registry);
  const Graph graph = command.graph(options.graph, options.assignments);
  Study study = command.study(graph);

  OutputGuard& guard = *options.guard;
  const auto require_output = [&] { guard.require(options.output, provenance_of_model(options.output)); };
  guard.claim(options.output);
  require_output();
  std::optional<OwnFiles> held_out;
  if (!options.hold_out.empty()) held_out = OwnFiles::at(options.hold_out, "train --hold-out", guard);
  const bool can_resume = OutputFile(options.output).is_regular();  // and fail now rather than after training
  Split split{"", study.dataset.development_rows(), {}};
  if (!held_out) {
    group_copies(study.dataset, study.copies);
  } else {
    study.divide(1);
    split.training = study.folds[0].training;
    const Rows& rows = study.folds[0].held_out;
    held_out->write(options.hold_out, example_table(study.dataset, rows, options.hold_out));
    console::note(fmt::format("holding out {} examples, listed in {}", rows.size(), options.hold_out));
  }

  ClipSet clip_set(graph, study.dataset, study.recordings);
  console::note(clip_set.summary());
  Trainer trainer(clip_set, {},
                  command.training(options.seed, can_resume ? hidden_beside(options.output, ".progress") : ""));
  guard.protect_paths(clip_set.network.files_read());
  require_output();
  const TrainingResult result = trainer.train({split})[0];

  require_output();  // something may have been saved there meanwhile; the checkpoints then keep the work
  OutputFile file(options.output);
  save_model(make_model(clip_set.network, result.weights, clip_set.dataset.labels), file, options.output);
  trainer.remove_checkpoints(split);
  console::note(fmt::format("wrote {}; training loss {:.3f} at first, {:.3f} at last", options.output,
                            result.history.front().loss, result.history.back().loss));
  return all_done;
}

}  // namespace sonoflow::cli
