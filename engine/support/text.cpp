#include "engine/support/text.hpp"

#include <utf8proc.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <memory>

namespace sonoflow {
namespace {

std::string normalized(const std::string& text, utf8proc_uint8_t* (*form)(const utf8proc_uint8_t*)) {
  const std::unique_ptr<void, void (*)(void*)> result(form(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())),
                                                      std::free);
  return result ? static_cast<const char*>(result.get()) : text;
}

}  // namespace

std::string composed(const std::string& text) { return normalized(text, utf8proc_NFC); }
std::string folded(const std::string& text) { return normalized(text, utf8proc_NFKC_Casefold); }

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::ranges::all_of(word, boost::is_alnum() || boost::is_any_of("_-+=.,/:@%"));
    line += (line.empty() ? "" : " ") + (plain ? word : '\'' + boost::replace_all_copy(word, "'", R"('\'')") + '\'');
  }
  return line;
}

}  // namespace sonoflow
