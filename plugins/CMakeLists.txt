set(plugins augment cnn convolution decision features io neural signal tensor)
set(plugins ${plugins} PARENT_SCOPE)
foreach(name IN LISTS plugins)
  sonoflow_add_plugin(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE sonoflow_nodes)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sonoflow/plugins")
  add_dependencies(sonoflow ${name})
endforeach()

# The io plugin loads this, and with it FFmpeg's libraries, when a file first needs them.
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET GLOBAL libavformat>=61 libavcodec>=61 libavutil>=59)
file(GLOB ffmpeg_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/nodes/io/ffmpeg/*.cpp")
add_library(ffmpeg_decoder MODULE ${ffmpeg_sources})
sonoflow_join_sources(ffmpeg_decoder)
target_link_libraries(ffmpeg_decoder PRIVATE sonoflow_nodes PkgConfig::ffmpeg)
set_target_properties(ffmpeg_decoder PROPERTIES PREFIX "" OUTPUT_NAME ffmpeg
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sonoflow/decoders")
add_dependencies(sonoflow ffmpeg_decoder)

add_subdirectory(onnx)
