// The engine's calls that only Linux or x86 has. The rest is C++ and POSIX, so a port rewrites platform.cpp.
#pragma once

#include <filesystem>

#include "common/descriptor.hpp"

namespace sonoflow::platform {

/// The real path of the file that holds the engine's code: bin/sonoflow or lib/libsonoflow.so.
std::filesystem::path own_binary();

// Programs that this process starts do not inherit these descriptors.

/// An empty file in memory, with no name in any folder.
Descriptor make_memory_file();
/// A path by which this process can open that file again, as long as the descriptor lasts.
std::filesystem::path path_of(const Descriptor& file);

struct Pipe {
  Descriptor read_end, write_end;
};
Pipe make_pipe();

/// A hint that saves page faults in a large block, which must start on a page.
void prefer_huge_pages(void* block, std::size_t bytes);

/// Makes this thread treat denormal numbers as zero. Gives the mode that it had, for `set_float_mode`.
unsigned flush_denormals();
void set_float_mode(unsigned mode);

/// Keeps Highway and oneDNN from using anything better than AVX2.
void hold_to_avx2();
/// The name of the vector instructions that the kernels use.
const char* instruction_set();

}  // namespace sonoflow::platform
