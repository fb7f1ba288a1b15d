# Builds alone against an installed opscope, or as part of its checkout.
cmake_minimum_required(VERSION 3.22)
project(solver LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(opscope REQUIRED)
endif()
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)

add_executable(solver heat_solver.cc main.cc source_script.cc)
target_compile_features(solver PRIVATE cxx_std_17)
# Debug information is what turns an address into a line. Optimisation may stay on.
target_compile_options(solver PRIVATE -O2 -g)
target_compile_definitions(solver PRIVATE HEATKIT_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(solver PRIVATE opscope::opscope opscope::python Eigen3::Eigen Python::Python)
