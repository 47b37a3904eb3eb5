// CSV fields that a spreadsheet opens as text, never as a formula.
#pragma once

#include <string>
#include <string_view>

namespace sonoflow {

namespace detail {

inline std::string csv_field(std::string_view text, std::string_view formula_guard) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0;
  const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  std::string field = quoted ? "\"" : "";
  if (formula) field += formula_guard;
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return quoted ? field + '"' : field;
}

}  // namespace detail

inline std::string csv_text(std::string_view text) { return detail::csv_field(text, "'"); }

/// "-a.wav" becomes "./-a.wav", which still names the file.
inline std::string csv_path(std::string_view path) { return detail::csv_field(path, "./"); }

}  // namespace sonoflow
