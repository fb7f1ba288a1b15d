# A user's project. test_install.py copies it out of the checkout.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(opscope 0.1 REQUIRED)
add_link_options(LINKER:--as-needed)

add_executable(records records.cc)
target_compile_options(records PRIVATE -g -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(records PRIVATE opscope::opscope)

# Programs that call nothing of what they link.
foreach(part IN LISTS PARTS)
  add_executable(links_${part} empty.cc)
  target_link_libraries(links_${part} PRIVATE opscope::${part})
endforeach()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
target_link_libraries(links_python PRIVATE Python::Python)
