cmake_minimum_required(VERSION 3.25)
project(sonoflow VERSION 0.4.0 LANGUAGES C CXX)

option(SONOFLOW_BUILD_TESTS "Build the tests, benchmarks and demo" ${PROJECT_IS_TOP_LEVEL})
option(SONOFLOW_JOIN_SOURCES "Compile the sources of a folder together, which is several times faster" ON)
option(SONOFLOW_FUZZ "Build the fuzzer in their place; it needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -fno-math-errno)
add_link_options(LINKER:--as-needed)

find_package(PkgConfig REQUIRED)
find_package(Boost 1.84 CONFIG REQUIRED COMPONENTS json)
find_package(fmt 10 CONFIG REQUIRED)
find_package(hwy 1.2 CONFIG REQUIRED)
find_package(TBB 2022.3 CONFIG REQUIRED COMPONENTS tbb tbbmalloc)
find_package(tomlplusplus 3.3 CONFIG REQUIRED)

# These two only read ONNX files. `make` and the package insist on them, by CMAKE_REQUIRE_FIND_PACKAGE_ONNX.
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND OR CMAKE_REQUIRE_FIND_PACKAGE_ONNX)
  find_package(ONNX CONFIG QUIET)
endif()
if(NOT ONNX_FOUND)
  message(STATUS "Without the ONNX and Protobuf libraries, this build will not read ONNX files")
endif()

# Vector loops are compiled for SSE2, AVX2 and AVX-512; the levels between gain nothing here.
add_library(sonoflow_highway INTERFACE)
target_link_libraries(sonoflow_highway INTERFACE hwy::hwy)
target_compile_definitions(sonoflow_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")

# Most of the compiler's time goes into the libraries' headers, so it reads them once for a folder. Private names must
# then differ between a folder's files. Those that Highway compiles several times stay apart.
function(sonoflow_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SONOFLOW_JOIN_SOURCES} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS "${source}" highway REGEX "hwy/foreach_target")
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT highway)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
    endif()
  endforeach()
endfunction()

# The build tree is laid out like an installation.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/sonoflow")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/graphs" "${PROJECT_BINARY_DIR}/share/sonoflow/graphs" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/sdk/starter" "${PROJECT_BINARY_DIR}/share/sonoflow/starter" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/examples/embedding" "${PROJECT_BINARY_DIR}/share/sonoflow/embedding" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/sdk/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_subdirectory(sdk)
add_subdirectory(engine)
add_subdirectory(nodes)
add_subdirectory(plugins)
add_subdirectory(packaging)

if(SONOFLOW_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(SONOFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
