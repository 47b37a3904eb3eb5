pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET GLOBAL sndfile)

add_library(synthetic_scenes STATIC scenes.cpp)
target_include_directories(synthetic_scenes PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(synthetic_scenes PUBLIC sonoflow::sdk PkgConfig::sndfile)

add_executable(make_scenes make_scenes.cpp)
target_link_libraries(make_scenes PRIVATE synthetic_scenes)
