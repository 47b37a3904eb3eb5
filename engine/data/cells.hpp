// What a table's cells say: numbers, times, lists of labels, and "no value".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonoflow {

enum class TimeUnit : std::uint8_t { seconds, milliseconds, minutes, samples };

/// For "s", "ms", "samples" and their like, in lower case.
std::optional<TimeUnit> time_unit_named(const std::string& word);

/// Whether it is empty, or says "no value" as R, pandas and spreadsheets do.
bool is_missing(const std::string& cell);

/// With a point or a comma before the fraction.
std::optional<double> parse_number(const std::string& cell);
/// 1, true, yes, y and present, or their opposites; an empty cell is false.
std::optional<bool> parse_flag(const std::string& cell);
/// A number in this unit, perhaps with its own unit after it, or mm:ss or hh:mm:ss. The result is in seconds, or
/// in samples if that is the unit.
std::optional<double> parse_time(const std::string& cell, TimeUnit unit = TimeUnit::seconds);

/// A fold's or group's name, which a spreadsheet may have turned from 1 into 1.0 or 01.
std::string plain_name(const std::string& cell);

/// The names in a list as JSON, Python or R writes it; nothing for any other cell.
std::optional<std::vector<std::string>> bracketed_names(const std::string& cell);
/// The names between commas, semicolons and bars.
std::vector<std::string> separated_names(const std::string& cell);
/// Without the apostrophe that keeps a spreadsheet from taking it for a formula.
std::string unguarded(const std::string& cell);
/// A cell that is read back as exactly these labels.
std::string cell_of_labels(const std::vector<std::string>& labels);

}  // namespace sonoflow
