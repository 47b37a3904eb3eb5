find_package(doctest CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_program(FFMPEG ffmpeg REQUIRED)
if(NOT ONNX_FOUND)
  message(FATAL_ERROR "The tests need the ONNX and Protobuf libraries; SONOFLOW_BUILD_TESTS=OFF does without")
endif()

sonoflow_add_plugin(test_nodes plugins/test_nodes.cpp)
sonoflow_add_plugin(wrong_version plugins/wrong_version.c)
set_target_properties(wrong_version PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF COMPILE_OPTIONS -pedantic)
sonoflow_add_plugin(faulty_nodes plugins/faulty_nodes.cpp)
sonoflow_add_plugin(starter ../sdk/starter/node.cpp)
add_subdirectory(../sdk/examples sdk_examples)
add_executable(classify_tones ../examples/embedding/classify_tones.cpp)
target_link_libraries(classify_tones PRIVATE sonoflow::sdk sonoflow_pipeline Threads::Threads)

add_library(test_support STATIC support/main.cpp support/small_network.cpp support/workspace.cpp)
target_link_libraries(test_support PUBLIC sonoflow_engine synthetic_scenes doctest::doctest)
target_compile_definitions(test_support PUBLIC
  STORED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/stored"
  TEST_NODES="$<TARGET_FILE_NAME:test_nodes>" WRONG_VERSION="$<TARGET_FILE_NAME:wrong_version>")
add_dependencies(test_support sonoflow test_nodes wrong_version)

file(GLOB unit_sources CONFIGURE_DEPENDS engine/*.cpp nodes/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE test_support rapidcheck PNG::PNG)

file(GLOB command_sources CONFIGURE_DEPENDS commands/*.cpp)
add_executable(command_tests ${command_sources})
target_link_libraries(command_tests PRIVATE test_support ONNX::onnx_proto protobuf::libprotobuf)
add_dependencies(command_tests faulty_nodes pcen peak_normalize read_raw)
target_compile_definitions(command_tests PRIVATE DOCS="${PROJECT_SOURCE_DIR}/docs" FFMPEG="${FFMPEG}")

# Optimising the tests' own code fully takes far longer than it saves.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  target_compile_options(test_support PRIVATE -O0)
  target_compile_options(command_tests PRIVATE -O0)
  target_compile_options(unit_tests PRIVATE -Og)
endif()

# Built here too, without libFuzzer, so that it keeps compiling and is linted.
add_library(fuzz_targets OBJECT fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE sonoflow_engine)

# Everything runs twice: with the best instructions of this CPU, and held to AVX2.
foreach(kind IN ITEMS unit command)
  add_test(NAME ${kind} COMMAND ${kind}_tests)
  add_test(NAME ${kind}_avx2 COMMAND ${kind}_tests)
  set_tests_properties(${kind} ${kind}_avx2 PROPERTIES LABELS ${kind} TIMEOUT 600)
  set_tests_properties(${kind}_avx2 PROPERTIES ENVIRONMENT SONOFLOW_MAX_ISA=avx2)
endforeach()
