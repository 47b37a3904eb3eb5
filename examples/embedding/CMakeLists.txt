cmake_minimum_required(VERSION 3.20)
project(classify_tones CXX)

find_package(sonoflow REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify_tones classify_tones.cpp)
target_link_libraries(classify_tones PRIVATE sonoflow::pipeline Threads::Threads)
