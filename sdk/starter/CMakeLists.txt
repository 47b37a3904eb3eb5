cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(my_node CXX)

find_package(sonoflow REQUIRED HINTS "@INSTALLATION@")
sonoflow_add_plugin(my_node_plugin node.cpp)

enable_testing()
add_test(NAME harness COMMAND sonoflow::program check --plugin $<TARGET_FILE:my_node_plugin>)
add_test(NAME in_graph COMMAND sonoflow::program check "${PROJECT_SOURCE_DIR}/graph.toml" --plugin $<TARGET_FILE:my_node_plugin>)
