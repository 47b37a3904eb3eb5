#include "engine/support/platform.hpp"

#include <dlfcn.h>
#include <hwy/targets.h>
#include <link.h>
#include <pmmintrin.h>
#include <sys/mman.h>

#include <cstdlib>

namespace sonoflow::platform {

std::filesystem::path own_binary() {
  Dl_info symbol{};
  link_map* file = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  const bool is_program = *file->l_name == '\0';  // the loader names only libraries
  return std::filesystem::canonical(is_program ? "/proc/self/exe" : file->l_name);
}

Descriptor make_memory_file() {
  const int number = memfd_create("sonoflow", MFD_CLOEXEC);
  if (number < 0) fail("cannot make a file in memory: ", std::generic_category().message(errno));
  return Descriptor(number);
}

std::filesystem::path path_of(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.number()); }

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe: ", std::generic_category().message(errno));
  return {.read_end = Descriptor(ends[0]), .write_end = Descriptor(ends[1])};
}

void prefer_huge_pages(void* block, std::size_t bytes) { madvise(block, bytes, MADV_HUGEPAGE); }

unsigned flush_denormals() {
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  return mode;
}

void set_float_mode(unsigned mode) { _mm_setcsr(mode); }

void hold_to_avx2() {
  hwy::DisableTargets(HWY_AVX2 - 1);  // better targets have lower bits
  setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
}

const char* instruction_set() {
  static const std::int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX3) != 0) return "AVX-512";
  return (supported & HWY_AVX2) != 0 ? "AVX2" : "SSE2";
}

}  // namespace sonoflow::platform
