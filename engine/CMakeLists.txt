find_package(CLI11 2.3 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(cli|onnx)/[^/]*$")
add_library(sonoflow_engine STATIC ${sources})
sonoflow_join_sources(sonoflow_engine)
target_include_directories(sonoflow_engine PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(sonoflow_engine PRIVATE BOOST_DLL_USE_STD_FS)
set_source_files_properties(support/version.cpp PROPERTIES COMPILE_DEFINITIONS SONOFLOW_VERSION="${PROJECT_VERSION}")
target_link_libraries(sonoflow_engine
  PUBLIC sonoflow::sdk fmt::fmt Boost::json PkgConfig::xxhash
  PRIVATE sonoflow_highway TBB::tbb TBB::tbbmalloc tomlplusplus::tomlplusplus
          PkgConfig::utf8proc CURL::libcurl OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(sonoflow ${commands})
sonoflow_join_sources(sonoflow)
target_link_libraries(sonoflow PRIVATE sonoflow_engine CLI11::CLI11 indicators::indicators)

# The same engine for other programs, with only its API exported.
add_library(sonoflow_pipeline SHARED $<TARGET_OBJECTS:sonoflow_engine>)
target_link_libraries(sonoflow_pipeline PRIVATE sonoflow_engine)
target_link_options(sonoflow_pipeline PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map")
set_target_properties(sonoflow_pipeline PROPERTIES OUTPUT_NAME sonoflow LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_dependencies(sonoflow sonoflow_pipeline)

# A program of its own, so that no other command waits for protobuf to load.
if(ONNX_FOUND)
  add_executable(sonoflow-onnx-weights onnx/main.cpp)
  target_link_libraries(sonoflow-onnx-weights PRIVATE sonoflow_engine ONNX::onnx_proto protobuf::libprotobuf)
  add_dependencies(sonoflow sonoflow-onnx-weights)
endif()
