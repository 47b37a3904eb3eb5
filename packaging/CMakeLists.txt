# What find_package(sonoflow) reads, in the build tree and in an installation; and the installation.
include(CMakePackageConfigHelpers)
option(SONOFLOW_BUNDLE_LIBRARIES "Install copies of the libraries, so that their environment may go" OFF)

set(sdk "${PROJECT_SOURCE_DIR}/sdk")
set(package "${PROJECT_BINARY_DIR}/lib/cmake/sonoflow")
get_target_property(tbb TBB::tbb LOCATION)
get_filename_component(library_folder "${tbb}" DIRECTORY)
configure_file("${sdk}/cmake/sonoflowConfig.cmake.in" "${package}/sonoflowConfig.cmake" @ONLY)
write_basic_package_version_file("${package}/sonoflowConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
foreach(name IN ITEMS SonoflowPlugin.cmake plugin.map)
  configure_file("${sdk}/cmake/${name}" "${package}/${name}" COPYONLY)
endforeach()

set(runtime lib/sonoflow/runtime)
set(libraries "$<IF:$<BOOL:${SONOFLOW_BUNDLE_LIBRARIES}>,${runtime}/lib,lib>")
set(executables sonoflow)
if(TARGET sonoflow-onnx-weights)
  list(APPEND executables sonoflow-onnx-weights)
endif()
set(programs ${executables} sonoflow_pipeline)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/../${libraries}")
set_target_properties(${plugins} ffmpeg_decoder PROPERTIES INSTALL_RPATH "$ORIGIN/../../../${libraries}")
install(TARGETS ${programs} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS ${plugins} LIBRARY DESTINATION lib/sonoflow/plugins)
install(TARGETS ffmpeg_decoder LIBRARY DESTINATION lib/sonoflow/decoders)
list(APPEND plugins ffmpeg_decoder)
if(TARGET onnx_plugin)
  get_filename_component(onnx_folder "${ONNXRUNTIME_LIBRARY}" DIRECTORY)
  set_target_properties(onnx_plugin PROPERTIES INSTALL_RPATH "$ORIGIN/../../../${libraries};${onnx_folder}")
  install(TARGETS onnx_plugin LIBRARY DESTINATION lib/sonoflow/optional)
  list(APPEND plugins onnx_plugin)
endif()
# Otherwise CMake pads the search path with empty entries, which make the loader look in the current folder.
set_target_properties(${programs} ${plugins} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(DIRECTORY "${sdk}/include/" DESTINATION include)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/graphs" "${sdk}/starter" "${sdk}/examples" DESTINATION share/sonoflow)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples/embedding" DESTINATION share/sonoflow)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs/" DESTINATION share/doc/sonoflow)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION share/doc/sonoflow)

set(library_folder "\${sonoflow_ROOT_DIR}/lib")
if(SONOFLOW_BUNDLE_LIBRARIES)
  set(library_folder "\${sonoflow_ROOT_DIR}/${runtime}/lib")
  list(TRANSFORM plugins REPLACE ".+" "\"$<TARGET_FILE:\\0>\"" OUTPUT_VARIABLE modules)
  list(JOIN modules " " modules)
  list(TRANSFORM executables REPLACE ".+" "\"$<TARGET_FILE:\\0>\"")
  list(JOIN executables " " executables)
  install(CODE "
    cmake_policy(VERSION 3.25...4.4)
    file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR needed CONFLICTING_DEPENDENCIES_PREFIX twice
      EXECUTABLES ${executables} MODULES ${modules}
      PRE_EXCLUDE_REGEXES \"^(ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv|util)[.]so)\")
    foreach(name IN LISTS twice_FILENAMES)
      list(GET twice_\${name} 0 first)
      list(APPEND needed \${first})
    endforeach()
    file(INSTALL \${needed} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${runtime}/lib\" FOLLOW_SYMLINK_CHAIN MESSAGE_NEVER)")
  install(CODE [[
    foreach(copy IN LISTS CMAKE_INSTALL_MANIFEST_FILES) # they must not look in the build's environment
      if(copy MATCHES "/(bin/sonoflow[^/]*|lib/libsonoflow.so)$")
        file(RPATH_SET FILE "$ENV{DESTDIR}${copy}" NEW_RPATH "$ORIGIN/../lib/sonoflow/runtime/lib")
      elseif(copy MATCHES "/lib/sonoflow/(plugins|optional|decoders)/[^/]*$")
        file(RPATH_SET FILE "$ENV{DESTDIR}${copy}" NEW_RPATH "$ORIGIN/../runtime/lib")
      endif()
    endforeach()]])
endif()
configure_file("${sdk}/cmake/sonoflowConfig.cmake.in" sonoflowConfig.cmake @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/sonoflowConfig.cmake" "${package}/sonoflowConfigVersion.cmake"
              "${package}/SonoflowPlugin.cmake" "${package}/plugin.map" DESTINATION lib/cmake/sonoflow)

# These come from the program itself.
foreach(pair IN ITEMS "schema;share/sonoflow/graph.schema.json" "completion bash;share/bash-completion/completions/sonoflow"
                      "completion fish;share/fish/vendor_completions.d/sonoflow.fish")
  list(GET pair 0 command)
  list(GET pair 1 path)
  get_filename_component(folder "${path}" DIRECTORY)
  install(CODE "
    file(MAKE_DIRECTORY \"${CMAKE_CURRENT_BINARY_DIR}/${folder}\")
    execute_process(COMMAND \"${CMAKE_COMMAND}\" -E env --unset=SONOFLOW_PLUGIN_PATH \"$<TARGET_FILE:sonoflow>\" ${command}
      OUTPUT_FILE \"${CMAKE_CURRENT_BINARY_DIR}/${path}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${path}" DESTINATION "${folder}")
endforeach()
