#include "engine/report/regression.hpp"

#include <boost/json.hpp>

#include "common/csv.hpp"
#include "engine/report/page.hpp"

namespace sonoflow::regression {
namespace {

/// The scores of a fold or a system.
struct Part {
  std::string name;
  NumberScores scores;
};

const std::vector<Prediction>& predictions_of(const Report& report) { return report.systems.back().predictions; }
double truth_of(const Prediction& prediction) { return prediction.example.number.value_or(0); }
double error_of(const Prediction& prediction) { return prediction.probabilities[0] - truth_of(prediction); }

std::vector<Part> folds_of(const Report& report) {
  std::map<std::string, std::vector<Prediction>> members;
  for (const Prediction& each : predictions_of(report)) members[each.fold].push_back(each);
  std::vector<Part> parts;
  for (const std::string& fold : report.folds) parts.push_back({fold, NumberScores(members.at(fold))});
  return parts;
}

/// Empty unless there are several.
std::vector<Part> systems_of(const Report& report) {
  std::vector<Part> parts;
  if (report.systems.size() == 1) return parts;
  for (const SystemResult& system : report.systems) parts.push_back({system.name, NumberScores(system.predictions)});
  return parts;
}

std::string correlation_text(const NumberScores& scores) {
  return scores.correlation ? fmt::format("{:.3f}", *scores.correlation) : "none";
}

/// Each row has a name, the model's score, the constant answer's, and details.
Cells summary_cells(const NumberScores& scores) {
  const auto [low, high] = scores.interval();
  const std::string interval = fmt::format("95 % interval {} to {}", rounded(low), rounded(high));
  return {{"MAE", rounded(scores.mae), rounded(scores.constant_mae), scores.count > 1 ? interval : ""},
          {"RMSE", rounded(scores.rmse), rounded(scores.constant_rmse), ""},
          {"correlation", correlation_text(scores), "none", ""}};
}

std::string verdict_of(const NumberScores& scores) {
  return scores.beats_constant ? "" : no_better_than_constant(scores.mae < scores.constant_mae);
}

boost::json::object scores_json(const NumberScores& scores) {
  return {{"mae", scores.mae},
          {"rmse", scores.rmse},
          {"correlation", scores.correlation ? boost::json::value(*scores.correlation) : boost::json::value()},
          {"constant_mae", scores.constant_mae},
          {"constant_rmse", scores.constant_rmse},
          {"count", scores.count}};
}

std::string parts_html(const char* heading, const std::vector<Part>& parts) {
  if (parts.size() < 2) return "";
  Cells rows{{heading, "examples", "MAE", "constant answer's", "RMSE", "correlation"}};
  for (const auto& [name, scores] : parts) {
    rows.push_back({name, std::to_string(scores.count), rounded(scores.mae), rounded(scores.constant_mae),
                    rounded(scores.rmse), correlation_text(scores)});
  }
  return page::table(rows, 1);
}

std::string scatter_html(const std::vector<Prediction>& predictions) {
  constexpr Index most_points = 2000;  // more only blacken the picture
  const Index stride = ceil_div(std::ssize(predictions), most_points);
  page::Line points{.is_scatter = true};
  for (Index i = 0; i < std::ssize(predictions); i += stride)
    points.points.emplace_back(truth_of(predictions[i]), predictions[i].probabilities[0]);
  const auto [lowest, highest] = std::ranges::minmax(points.points);
  const page::Line diagonal{
      .points = {{lowest.first, lowest.first}, {highest.first, highest.first}}, .colour = 1, .faint = true};
  const page::Chart chart{.title = "Predicted number",
                          .x_title = "true number",
                          .lines = {diagonal, points},
                          .height = page::Chart().width,
                          .starts_at_zero = false};
  const std::string shown = stride > 1 ? fmt::format(" One example in {} is shown.", stride) : "";
  return chart.svg() + "<p class=aside>A point on the line is exactly right." + shown + '\n';
}

std::string largest_errors_html(std::vector<Prediction> predictions) {
  constexpr std::size_t most_shown = 20;
  std::ranges::stable_sort(predictions, std::greater(),
                           [](const Prediction& each) { return std::abs(error_of(each)); });
  Cells rows{{"file", "value", "predicted", "error"}};
  for (const Prediction& each : std::span(predictions).first(std::min(predictions.size(), most_shown)))
    rows.push_back({each.place(), rounded(truth_of(each)), rounded(each.probabilities[0]), rounded(error_of(each))});
  return page::table(rows, 1);
}

}  // namespace

std::string headline(const Report& report) {
  const NumberScores scores(predictions_of(report));
  return fmt::format("MAE {}, {} a constant answer's {}", rounded(scores.mae),
                     scores.beats_constant ? "against" : "no better than", rounded(scores.constant_mae));
}

std::string score_table(const Report& report, const std::string& prefix) {
  const NumberScores scores(predictions_of(report));
  Cells rows = summary_cells(scores);
  const auto add = [&](const std::string& name, const NumberScores& part) {
    rows.push_back({name, rounded(part.mae), rounded(part.constant_mae), "MAE"});
  };
  for (const Part& system : systems_of(report)) add(system.name, system.scores);
  if (report.folds.size() > 1) {
    for (const Part& fold : folds_of(report)) add("fold " + fold.name, fold.scores);
  }
  return table_with_verdict(rows, prefix, verdict_of(scores));
}

std::string metrics_json(const Report& report) {
  namespace json = boost::json;
  const NumberScores scores(predictions_of(report));
  json::object metrics{{"format", 1},
                       {"headline",
                        {{"measure", "mae"},
                         {"value", scores.mae},
                         {"interval", json::value_from(scores.interval())},
                         {"constant", scores.constant_mae},
                         {"beats_constant", scores.beats_constant}}}};
  for (const auto& [key, value] : scores_json(scores)) metrics[key] = value;
  json::array systems, folds;
  for (const Part& system : systems_of(report)) {
    json::object object = scores_json(system.scores);
    object["name"] = system.name;
    systems.push_back(object);
  }
  for (const Part& fold : folds_of(report)) {
    json::object object = scores_json(fold.scores);
    object["fold"] = fold.name;
    object["epochs"] = to_json(report.histories[folds.size()]);
    folds.push_back(object);
  }
  return finished_metrics(std::move(metrics), report, systems, folds);
}

std::string predictions_csv(const Report& report) {
  const bool has_times = report.has_times();
  std::string text = fmt::format("file,fold,value,predicted{}\n", has_times ? ",start,end" : "");
  for (const Prediction& each : predictions_of(report)) {
    text += fmt::format("{},{},{},{}{}\n", csv_path(each.example.path), csv_text(each.fold), truth_of(each),
                        each.probabilities[0], has_times ? each.time_cells() : "");
  }
  return text;
}

std::string scores_html(const Report& report) {
  using page::section;
  const std::vector<Prediction>& predictions = predictions_of(report);
  const NumberScores scores(predictions);
  std::string html =
      fmt::format("<p><span class=headline>{}</span> mean absolute error, where the best constant answer has {}\n",
                  rounded(scores.mae), rounded(scores.constant_mae));
  html += circumstances_html(report, verdict_of(scores));
  Cells cells = summary_cells(scores);
  cells.insert(cells.begin(), {"", "model", "constant answer", ""});
  html += page::table(cells, 1) +
          "<p class=aside>MAE is the mean absolute error, and RMSE the root of the mean squared error; both are in "
          "the data's unit. The best constant answer is the median for MAE, and the mean for RMSE. The interval takes "
          "the examples to be independent, so it is too narrow where many come from one recording.\n";
  return html + remarks_html(report) + section("Branches and their fusion", parts_html("system", systems_of(report))) +
         section("By fold", parts_html("fold", folds_of(report))) + section("Predictions", scatter_html(predictions)) +
         section("Largest errors", largest_errors_html(predictions));
}

}  // namespace sonoflow::regression
