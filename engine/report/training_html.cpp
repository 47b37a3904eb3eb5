// The report's pictures of training: Ren 2018's Fig. 3 and Chen 2019's Fig. 4.
#include "engine/report/page.hpp"
#include "engine/report/report.hpp"

namespace sonoflow {
namespace {

using Curve = std::function<std::optional<double>(const EpochRecord&)>;

/// Adds each fold's curve, and their mean as far as all have one. Epochs count on through the stages.
void add_curves(page::Chart& chart, const std::vector<History>& folds, const std::string& branch, std::size_t colour,
                const Curve& measure) {
  std::map<double, std::pair<double, std::size_t>> sums;
  for (const History& history : folds) {
    page::Line line{{}, colour, true};
    double epoch = 0;
    for (const EpochRecord& record : history) {
      if (record.branch != branch) continue;
      ++epoch;
      if (const std::optional<double> value = measure(record)) {
        line.points.emplace_back(epoch, *value);
        sums[epoch].first += *value;
        ++sums[epoch].second;
      }
    }
    if (folds.size() > 1 && !line.points.empty()) chart.lines.push_back(line);
  }
  page::Line mean{{}, colour};
  for (const auto& [epoch, sum] : sums) {
    if (sum.second == folds.size()) mean.points.emplace_back(epoch, sum.first / static_cast<double>(sum.second));
  }
  if (!mean.points.empty()) chart.lines.push_back(mean);
}

std::string curves(const std::vector<History>& folds) {
  std::vector<std::string> branches;
  for (const EpochRecord& record : folds.empty() ? History() : folds[0]) {
    if (!contains(branches, record.branch)) branches.push_back(record.branch);
  }
  const std::vector<std::pair<page::Chart, Curve>> panels{
      {{"Training loss", "epoch"}, [](const EpochRecord& record) { return record.loss; }},
      {{.title = "Held-out accuracy, %", .x_title = "epoch", .y_top = 100},
       [](const EpochRecord& record) {
         return record.held_out_accuracy ? std::optional(100 * *record.held_out_accuracy) : std::nullopt;
       }},
      {{"Held-out MAE", "epoch"}, &EpochRecord::held_out_mae},
      {{"Validation loss", "epoch"}, &EpochRecord::validation_loss}};
  std::string html;
  for (auto [chart, measure] : panels) {
    for (std::size_t i = 0; i < branches.size(); ++i) add_curves(chart, folds, branches[i], i, measure);
    if (!chart.lines.empty()) html += chart.svg();
  }
  if (html.empty()) return "";
  return (branches.size() > 1 ? page::legend(branches) : "") + html + "<p class=aside>" +
         (folds.size() > 1 ? "Faint lines are the folds, and the bold one is their mean. " : "") +
         "Held-out scores are only shown: they choose neither the epoch nor the model.\n";
}

std::string filter_chart(const FilterPlot& plot, const StoredTensor& responses, const std::string& title) {
  page::Chart chart{.title = title, .x_title = "hertz, spaced like the filters", .width = 940, .height = 190};
  const Index bands = responses.shape[0], probes = responses.shape[1];
  for (Index band = 0; band < bands; ++band) {
    const float* row = &responses.values[band * probes];
    page::Line& line = chart.lines.emplace_back(page::Line{.colour = static_cast<std::size_t>(band % 4)});
    for (Index i = 0; i < probes; ++i) {
      const bool near_band =
          row[std::max<Index>(i - 1, 0)] != 0 || row[i] != 0 || row[std::min(i + 1, probes - 1)] != 0;
      if (near_band) line.points.emplace_back(plot.positions[i], row[i]);
    }
    if (band % ceil_div(bands, 12) == 0)
      chart.x_ticks.push_back({static_cast<double>(band), fmt::format("{:.0f}", plot.centres[band])});
  }
  for (const StoredTensor* each : {&plot.start, &plot.learned})
    chart.y_top = std::max<double>(chart.y_top, *std::max_element(&each->values[0], &each->values[bands * probes]));
  return chart.svg();
}

}  // namespace

std::string training_html(const Report& report) {
  std::string filters;
  for (const FilterPlot& plot : report.filters) {
    filters += filter_chart(plot, plot.start, plot.node + ", at the start") +
               filter_chart(plot, plot.learned, plot.node + ", as learned") +
               "<p class=aside>Each point is a filter's mean weight over a few bins" +
               (report.folds.size() > 1 ? ", in the first fold.\n" : ".\n");
  }
  return page::section("Learning curves", curves(report.histories)) + page::section("Learned filters", filters);
}

}  // namespace sonoflow
