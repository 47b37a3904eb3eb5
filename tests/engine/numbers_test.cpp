// Columns of numbers, and the scores of a regression. Loading opens no audio, so the recordings here are empty.
#include <boost/algorithm/string/split.hpp>

#include "engine/report/number_scores.hpp"
#include "tests/nodes/node_under_test.hpp"

namespace sonoflow::testing {
namespace {

/// A table whose labels are `cells`, which have bars between them.
class Column : Workspace {
 public:
  explicit Column(const std::string& cells) {
    std::vector<std::string> labels;
    boost::split(labels, cells, boost::is_any_of("|"));
    std::string table = "file\tlabel\n";
    for (std::size_t i = 0; i < labels.size(); ++i)
      table += fmt::format("{}\t{}\n", write(fmt::format("{}.wav", i), ""), labels[i]);
    path_ = write("table.tsv", table);
  }

  TargetKind suited() const { return suited_targets(path_, reader_, {}); }

  Dataset load(TargetKind targets, bool has_chosen_labels = false) const {
    DataRequest request;
    request.targets = targets;
    request.has_chosen_labels = has_chosen_labels;
    return load_dataset(path_, reader_, request);
  }

  Doubles numbers() const {
    Doubles all;
    for (const Example& example : load(TargetKind::numbers).examples) all.push_back(example.number.value_or(NAN));
    return all;
  }

 private:
  Reader reader_{make_node("read_audio", "")};
  std::string path_;
};

TEST_CASE("a column is a quantity if it has fractions or if most of its numbers differ, unless it counts classes") {
  for (const char* cells : {"120|340|95|410|288|176", "0.2|0.4|0.6|0.2|0.4|0.6", "-3|-12|4|18|7", "1,5|2,25|3,75|NA",
                            "1|1,5|5|1|1,5|5|2,5|2,5", "3 dB|12 dB|45 dB|20 dB|31 dB", "11|25|38|47|59|?|typo",
                            "1,346.3|2,000.5|4 120|950|1.250,5"}) {
    CHECK_MESSAGE(Column(cells).suited() == TargetKind::numbers, std::string(cells));
  }
  for (const char* cells :
       {"0|1|2|3|4|5|6|7|8|9", "1.0|2.0|3.0|1.0", "17|230|41|17|230|41|88|88|95|95", "0|1|2|3|4|5|6|7|8|9|10|11|11",
        "007|012|031|044|058", "11a|12b|13c|14d|15e", "owl|4|2.5"}) {
    CHECK_MESSAGE(Column(cells).suited() == TargetKind::one_label, std::string(cells));
  }
  CHECK(Column("1|2|3|1,2|1,3|2|3|1,2").suited() == TargetKind::several_labels);
}

TEST_CASE("numbers are read as people write them, or refused by name") {
  CHECK(Column("1,5|\u22122,25|+3|1e-3|1,250").numbers() == Doubles{1.5, -2.25, 3, 0.001, 1.25});
  CHECK(Column("1.250|40|2.5").numbers() == Doubles{1.25, 40, 2.5});
  CHECK(Column("12 kg|7.5kg|3").numbers() == Doubles{12, 7.5, 3});
  const Column gaps("1||n/a|NA|-|Unknown|2");
  CHECK(gaps.numbers() == Doubles{1, 2});
  CHECK_CONTAINS(gaps.load(TargetKind::numbers).findings.doubts.lines().at(0), "5 file(s) have no number");

  CHECK_FAILS(Column("500 Hz|1.2 kHz").numbers(), "table.tsv:3: \"1.2 kHz\" is not in Hz");
  CHECK_FAILS(Column("950|1,500|20,000").numbers(), "\"1,500\" could be a fraction or thousands");
  CHECK_FAILS(Column("2,5|1.500").numbers(), "\"1.500\" could be a fraction or thousands");
  for (const std::string cell : {"1,234.5", "about 3", "3-5", "inf", "1 200", "<5"})
    CHECK_FAILS(Column("1|" + cell).numbers(), '"' + cell + "\" is not a number");
  CHECK_FAILS(Column("1|1e35").numbers(), "is beyond the limit");
}

TEST_CASE("a classifier refuses a plain quantity, unless it has chosen to take classes") {
  const Column quantity("1.2|3.4|5.6|7.8|9.1");
  CHECK_FAILS(quantity.load(TargetKind::one_label), "--set labels=numbers");
  CHECK(quantity.load(TargetKind::one_label, true).labels.size() == 5);
  const Dataset levels = Column("0.2|0.4|0.6|0.2|0.4|0.6").load(TargetKind::one_label);
  CHECK(levels.labels.size() == 3);
  CHECK_CONTAINS(levels.findings.doubts.lines().at(0), "looks like a quantity");
}

NumberScores scores_of(const Doubles& truths, const std::vector<float>& answers) {
  std::vector<Prediction> predictions;
  for (std::size_t i = 0; i < truths.size(); ++i)
    predictions.push_back({.example = {.path = "", .number = truths[i]}, .fold = "", .probabilities = {answers[i]}});
  return NumberScores(predictions);
}

TEST_CASE("a regression's scores equal those of Python's statistics module") {
  const Doubles truths{1, 2, 4, 7, 11, 16};
  const NumberScores scores = scores_of(truths, {1.5, 1, 4.25, 9, 10, 13});
  CHECK(scores.mae == doctest::Approx(7.75 / 6));
  CHECK(scores.rmse == doctest::Approx(std::sqrt(15.3125 / 6)));
  CHECK(scores.correlation.value_or(0) == doctest::Approx(0.96198310));
  CHECK(scores.constant_mae == 4.5);
  CHECK(scores.constant_rmse == doctest::Approx(5.27309734));
  CHECK(scores.interval().second == doctest::Approx(2.37233919));
  CHECK(scores.beats_constant);

  CHECK(!scores_of(truths, {5, 5, 5, 5, 6, 9}).beats_constant);  // it leads, but chance could explain that
  CHECK(!scores_of(truths, std::vector<float>(6, 0.1F)).correlation);
  CHECK(!scores_of({3}, {2}).beats_constant);
}

}  // namespace
}  // namespace sonoflow::testing
