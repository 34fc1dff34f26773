cmake_minimum_required(VERSION 3.25)
project(vktune_example LANGUAGES CXX)

find_package(vktune REQUIRED)

add_executable(linear_layer linear_layer.cpp)
target_link_libraries(linear_layer PRIVATE vktune::vktune)

add_executable(normalize own_kernel/normalize.cpp)
target_link_libraries(normalize PRIVATE vktune::vktune)
