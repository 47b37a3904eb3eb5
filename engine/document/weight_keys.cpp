#include "engine/document/weight_keys.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace sonoflow {
namespace {

double checked_scale(const Value& scale) {
  constexpr double largest = 1000;
  const bool is_number = scale.kind == Value::Kind::integer || scale.kind == Value::Kind::real;
  if (is_number && scale.number > 0 && scale.number <= largest) return scale.number;
  scale.reject("learning_rate_scale is {}, but must be above 0 and at most {}; frozen = true stops learning",
               scale.show(), largest);
}

}  // namespace

WeightKeys WeightKeys::with(const Value& table) const {
  WeightKeys keys = *this;
  if (const Value* file = table.find("pretrained")) {
    const bool is_off = file->kind == Value::Kind::boolean && file->number == 0;
    if (!is_off && file->string().empty()) file->reject("pretrained is empty, but must name weights or be false");
    keys.pretrained = file->text;
    keys.folder = file->folder;
    keys.prefix.clear();
    keys.kernel_axes.clear();
  }
  if (const Value* axes = table.find("kernel_axes")) {
    keys.kernel_axes = axes->string();
    if (axes->text != "time_frequency" && axes->text != "frequency_time")
      axes->reject(R"(kernel_axes is {}, but must be "time_frequency" or "frequency_time")", axes->show());
  }
  if (const Value* flag = table.find("frozen")) {
    if (flag->kind != Value::Kind::boolean) flag->reject("frozen is {}, but must be true or false", flag->show());
    keys.frozen = flag->number != 0;
  }
  if (const Value* scale = table.find("learning_rate_scale")) keys.learning_rate_scale *= checked_scale(*scale);
  return keys;
}

WeightKeys WeightKeys::inside(const Value& table, const std::string& name, std::optional<std::size_t> copy) const {
  constexpr const char* number_mark = "{n}";
  WeightKeys keys = with(table);
  const Value* given = table.find("tensors");
  // A subgraph that names the file stands for the whole of it.
  std::string own = table.find("pretrained") != nullptr ? "" : name;
  if (given != nullptr) own = given->string();
  const bool places_number = own.find(number_mark) != std::string::npos;
  if (copy && places_number) boost::replace_all(own, number_mark, std::to_string(*copy));
  keys.prefix = keys.tensor_name(own);
  if (copy && !places_number) keys.prefix = keys.tensor_name(std::to_string(*copy));
  return keys;
}

std::string WeightKeys::tensor_name(const std::string& name) const {
  return prefix.empty() || name.empty() ? prefix + name : prefix + '.' + name;
}

}  // namespace sonoflow
