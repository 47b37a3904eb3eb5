#include "engine/data/parts.hpp"

#include <set>

#include "engine/data/splits.hpp"

namespace sonoflow {
namespace {

const char* name_of(Part part) {
  return part == Part::test ? "test" : part == Part::validation ? "validation" : "train";
}

std::set<Part> parts_in(const std::vector<Annotation>& rows) {
  std::set<Part> parts;
  for (const Annotation& row : rows) parts.insert(row.part);
  return parts;
}

/// "dev" is for validation beside "train", and for training beside "eval". "eval" is for validation beside "test".
void settle_names(std::vector<Annotation>& rows) {
  const std::set<Part> given = parts_in(rows);
  const bool has_training = given.contains(Part::training) || given.contains(Part::none);
  for (Annotation& row : rows) {
    if (row.part == Part::none) row.part = Part::training;
    if (row.part == Part::development) row.part = has_training ? Part::validation : Part::training;
    if (row.part == Part::evaluation) row.part = given.contains(Part::test) ? Part::validation : Part::test;
  }
}

void pass_over(Annotations& data, const std::function<bool(Part)>& is_unwanted) {
  std::erase_if(data.rows, [&](const Annotation& row) {
    if (!is_unwanted(row.part)) return false;
    data.findings.counted.add(fmt::format("row(s) of the {} part are passed over", name_of(row.part)), row.origin);
    return true;
  });
}

void keep_only(Annotations& data, Part wanted) {
  pass_over(data, [&](Part part) { return part != wanted; });
  data.findings.part = name_of(wanted);
  data.findings.note(fmt::format("only the {} part is used; --split chooses another, or all", name_of(wanted)));
}

void forget_parts(Annotations& data) {
  for (Annotation& row : data.rows) row.part = Part::none;
}

void prepare_training(Annotations& data, Part scored, const DataRequest& options) {
  if (options.has_test_set) return pass_over(data, [](Part part) { return part == Part::test; });
  data.findings.part = name_of(scored);
  for (Annotation& row : data.rows) {
    if (row.part == scored) row.part = Part::test;
  }
  std::ranges::stable_partition(data.rows, [](const Annotation& row) { return row.part != Part::test; });
  data.findings.note(
      fmt::format("nothing learns from the {} part: crossval and evaluate score on it; --split all "
                  "trains on everything",
                  name_of(scored)));
}

}  // namespace

void select_parts(Annotations& data, const DataRequest& options) {
  const bool has_parts = parts_in(data.rows) != std::set{Part::none};
  const std::string chosen = options.purpose == Purpose::test_set && options.split != "all" ? "" : options.split;
  if (chosen == "all" || (chosen.empty() && !has_parts)) return forget_parts(data);
  settle_names(data.rows);
  const std::set<Part> parts = parts_in(data.rows);
  if (!chosen.empty()) {
    if (!has_parts || !parts.contains(part_of_word(chosen)))
      throw UsageError(fmt::format("--split {}: {} has no such part", chosen, data.findings.source));
    keep_only(data, part_of_word(chosen));
    return forget_parts(data);
  }
  if (parts.size() == 1) return forget_parts(data);
  const Part scored = parts.contains(Part::test) ? Part::test : Part::validation;
  if (options.purpose == Purpose::training) return prepare_training(data, scored, options);
  keep_only(data, scored);
  forget_parts(data);
}

std::vector<Split> own_folds(const std::vector<Annotation>& rows) {
  std::vector<std::string> names;
  Split validation{.name = "validation", .training = {}, .held_out = {}};
  for (int row = 0; row < std::ssize(rows) && rows[row].part != Part::test; ++row) {
    names.push_back(rows[row].fold);
    (rows[row].part == Part::validation ? validation.held_out : validation.training).push_back(row);
  }
  const auto blanks = std::ranges::count(names, "");
  if (blanks == std::ssize(names))
    return validation.held_out.empty() || validation.training.empty() ? std::vector<Split>() : std::vector{validation};
  if (blanks > 0)
    throw Error(fmt::format("{}: has no fold, though other rows do",
                            rows[std::ranges::find(names, "") - names.begin()].origin));
  return folds_named(names);
}

}  // namespace sonoflow
