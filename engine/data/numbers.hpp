// A column of labels that holds a quantity, such as a distance or a rating.
#pragma once

#include "engine/data/annotations.hpp"

namespace sonoflow {

enum class Likeness : std::uint8_t {
  names,
  class_numbers,   // whole numbers that recur, such as 0 to 9
  few_quantities,  // fractions that recur, which could also serve as classes
  quantities       // most of them differ, so they are useless as classes
};

/// What the cells of labels look like, before `split_label_cells`.
Likeness likeness_of_labels(const Annotations& data);

/// In place of `split_label_cells`: gives each row its `number`, or marks it as unknown. The row's one label is then
/// that number as text. Throws for a cell that is no number, has another unit than the rest, or reads in two ways.
void read_numbers(Annotations& data);

}  // namespace sonoflow
