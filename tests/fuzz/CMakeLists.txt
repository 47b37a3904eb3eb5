# It goes beside the release build's program, and loads that build's plugins. The audio readers are compiled in.
file(GLOB readers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/nodes/io/*.cpp" "${PROJECT_SOURCE_DIR}/nodes/io/ffmpeg/*.cpp")
list(FILTER readers EXCLUDE REGEX "/(ffmpeg_module|row_writer)[.]cpp$")
add_executable(sonoflow-fuzz targets.cpp ${readers})
target_link_libraries(sonoflow-fuzz PRIVATE sonoflow_engine sonoflow_highway PkgConfig::audio PkgConfig::ffmpeg)
target_link_options(sonoflow-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(sonoflow-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/../bin")
