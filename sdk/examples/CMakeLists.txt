cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(sonoflow_examples C CXX)

if(NOT TARGET sonoflow::sdk)
  find_package(sonoflow REQUIRED)
endif()

sonoflow_add_plugin(pcen pcen.cpp)
sonoflow_add_plugin(read_raw read_raw.cpp)
sonoflow_add_plugin(peak_normalize peak_normalize.c)
set_target_properties(peak_normalize PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
