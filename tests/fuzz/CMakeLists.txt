# It goes beside the release build's program, and loads that build's plugins.
add_executable(sonoflow-fuzz targets.cpp ../../nodes/io/chunks.cpp ../../nodes/io/layouts.cpp
  ../../nodes/io/pcm_audio.cpp ../../nodes/io/wave_file.cpp ../../nodes/kernels/samples.cpp)
target_link_libraries(sonoflow-fuzz PRIVATE sonoflow_engine sonoflow_highway)
target_link_options(sonoflow-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(sonoflow-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/../bin")
