# Settings common to all targets, and one function for each kind of target.

string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Most of a source's cost is the headers and the templates that it shares with its neighbours.
set(CMAKE_UNITY_BUILD ${OPSCOPE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# A unity file names its sources by absolute path, which in __FILE__ would defeat ccache.
set(OPSCOPE_RELATIVE_FILE_NAMES -fmacro-prefix-map=${PROJECT_SOURCE_DIR}=.
                                -fmacro-prefix-map=${PROJECT_BINARY_DIR}=.)
# The build tree has the shape of an installation, so the parts find each other in the same way.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
# GCC takes a source that a unity file includes for a header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
# A part is one object, of which most programs need only some.
add_compile_options(-ffunction-sections)
add_link_options(LINKER:--gc-sections)
# Tuned for no processor, GCC clears each small struct with `rep stos`, which takes 30 cycles.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mtune=znver2>)
endif()
# A parent project may have no build type, or flags under which no value is ever a NaN.
add_compile_options($<$<CONFIG:>:-O2> -fno-fast-math)
if(OPSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${OPSCOPE_SANITIZE} -fno-sanitize-recover=all -O0)
  add_link_options(-fsanitize=${OPSCOPE_SANITIZE})
endif()

# A part of the inside: opscope_part(NAME SOURCES ... [DEPENDS ...]) makes opscope_NAME.
function(opscope_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  add_library(opscope_${name} STATIC ${arg_SOURCES})
  target_include_directories(opscope_${name}
                             PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(opscope_${name} PUBLIC ${arg_DEPENDS})
  if(OPSCOPE_SANITIZE)
    # Lines for the reports, but not the build folder's path, which would defeat ccache.
    target_compile_options(opscope_${name} PRIVATE -g1 -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
  endif()
endfunction()

# A program that uses opscope as a user's would: C++17, debug information, the public headers.
function(opscope_host name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 UNITY_BUILD OFF
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
  target_compile_options(${name} PRIVATE -g)
  target_link_libraries(${name} PRIVATE opscope::opscope Threads::Threads ${arg_DEPENDS})
endfunction()

# Adds to the GoogleTest program NAME, which ctest runs. Areas share one, to share its compiling.
function(opscope_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  if(NOT TARGET ${name})
    add_executable(${name})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
    target_compile_options(${name} PRIVATE -O0)
    target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name})
    # What runs inside a host is also tested under the sanitizers.
    if(NOT name STREQUAL reader_test)
      set_tests_properties(${name} PROPERTIES LABELS runtime)
      add_dependencies(runtime_unit_tests ${name})
    endif()
  endif()
  target_sources(${name} PRIVATE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPENDS})
endfunction()
