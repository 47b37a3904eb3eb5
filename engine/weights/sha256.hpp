// SHA-256 of files, as 64 hexadecimal digits.
#pragma once

#include "engine/support/files.hpp"

namespace sonoflow {

/// Reads the whole file.
std::string sha256_of(const fs::path& path);

/// Reads the file only if it has changed since it was last read. The answers are kept in sonoflow's cache folder.
std::string remembered_sha256(const fs::path& path);
/// Makes the next call read the file, since a failing disk changes bytes without leaving a trace.
void forget_sha256(const fs::path& path);

bool is_hexadecimal(std::string_view text, std::size_t digits);
inline bool is_sha256(std::string_view text) { return is_hexadecimal(text, 64); }

}  // namespace sonoflow
