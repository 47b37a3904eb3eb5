#include "engine/support/text.hpp"

#include <utf8proc.h>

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

}  // namespace sonoflow
