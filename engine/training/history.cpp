#include "engine/training/history.hpp"

#include <boost/json.hpp>

namespace sonoflow {

namespace json = boost::json;

json::array to_json(const History& history) {
  json::array epochs;
  for (const EpochRecord& record : history) {
    json::object epoch{
        {"branch", record.branch}, {"stage", record.stage}, {"epoch", record.epoch}, {"loss", record.loss}};
    if (record.validation_loss) epoch["validation_loss"] = *record.validation_loss;
    if (record.held_out_accuracy) epoch["held_out_accuracy"] = *record.held_out_accuracy;
    if (record.held_out_mae) epoch["held_out_mae"] = *record.held_out_mae;
    epochs.push_back(epoch);
  }
  return epochs;
}

History history_from(const json::value& epochs) {
  History history;
  for (const json::value& epoch : epochs.as_array()) {
    const auto optional = [&](const char* key) {
      const json::value* found = epoch.as_object().if_contains(key);
      return found != nullptr ? std::optional(found->to_number<double>()) : std::nullopt;
    };
    history.push_back({epoch.at("branch").as_string().c_str(), epoch.at("stage").as_string().c_str(),
                       epoch.at("epoch").as_int64(), epoch.at("loss").to_number<double>(), optional("validation_loss"),
                       optional("held_out_accuracy"), optional("held_out_mae")});
  }
  return history;
}

}  // namespace sonoflow
