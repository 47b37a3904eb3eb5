# Optional: it is built if ONNX Runtime is there, and loaded only by a graph that names it.
find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h HINTS "${ONNXRUNTIME_ROOT}/include" PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS "${ONNXRUNTIME_ROOT}/lib")
if(NOT ONNXRUNTIME_INCLUDE OR NOT ONNXRUNTIME_LIBRARY)
  return()
endif()

sonoflow_add_plugin(onnx_plugin onnx.cpp)
target_include_directories(onnx_plugin PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(onnx_plugin SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE}")
target_link_libraries(onnx_plugin PRIVATE ONNX::onnx_proto protobuf::libprotobuf "${ONNXRUNTIME_LIBRARY}")
set_target_properties(onnx_plugin PROPERTIES OUTPUT_NAME onnx LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sonoflow/optional")
add_dependencies(sonoflow onnx_plugin)
