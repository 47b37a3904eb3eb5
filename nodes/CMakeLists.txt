find_package(dnnl 3.11 CONFIG REQUIRED)
find_package(PNG 1.6.30 REQUIRED)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3f)
find_library(FFTW_THREADS fftw3f_threads HINTS ${fftw_LIBRARY_DIRS} REQUIRED)
pkg_check_modules(audio REQUIRED IMPORTED_TARGET GLOBAL sndfile>=1.1 soxr)

# The compiled code behind the nodes. Each plugin links only the parts that its nodes call.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp kernels/*/*.cpp)
add_library(sonoflow_nodes STATIC ${sources})
target_include_directories(sonoflow_nodes PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(sonoflow_nodes
  PUBLIC sonoflow::sdk fmt::fmt Boost::json DNNL::dnnl PkgConfig::audio PNG::PNG
  PRIVATE sonoflow_highway tomlplusplus::tomlplusplus PkgConfig::fftw "${FFTW_THREADS}" ${CMAKE_DL_LIBS})
if(DNNL_CPU_RUNTIME STREQUAL "OMP")
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(sonoflow_nodes PRIVATE OpenMP::OpenMP_CXX)
endif()
