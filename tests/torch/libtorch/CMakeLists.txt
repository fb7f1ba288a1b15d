cmake_minimum_required(VERSION 3.22)
project(train CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(opscope REQUIRED)

# PyPI's TorchConfig.cmake needs the CUDA toolkit, so the libraries are named here.
add_executable(train train.cc)
target_compile_options(train PRIVATE -g1)
target_include_directories(train SYSTEM PRIVATE ${TORCH}/include)
target_link_directories(train PRIVATE ${TORCH}/lib)
target_link_libraries(train PRIVATE opscope::torch torch_cpu c10)
