// What training notes after each epoch.
#pragma once

#include <boost/json/array.hpp>
#include <optional>
#include <sonoflow/spec.hpp>

namespace sonoflow {

struct EpochRecord {
  std::string branch, stage;
  Index epoch = 0;  // from 1
  double loss = 0;
  std::optional<double> validation_loss{};
  std::optional<double> held_out_accuracy{};  // for reports only: nothing is decided by it
  std::optional<double> held_out_mae{};       // in its place, for a regression
};

using History = std::vector<EpochRecord>;

boost::json::array to_json(const History& history);
History history_from(const boost::json::value& epochs);

}  // namespace sonoflow
