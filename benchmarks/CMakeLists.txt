add_executable(time_graph time_graph.cpp)
target_link_libraries(time_graph PRIVATE sonoflow_engine)

add_executable(time_pipeline time_pipeline.cpp)
target_include_directories(time_pipeline PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(time_pipeline PRIVATE sonoflow::sdk sonoflow_pipeline)
