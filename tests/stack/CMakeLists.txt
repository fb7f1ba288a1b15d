find_program(OPSCOPE_TEST_GCC NAMES g++ REQUIRED)
find_program(OPSCOPE_TEST_CLANG NAMES clang++ clang++-14 REQUIRED)
set(objects)
foreach(compiler GCC CLANG)
  foreach(level -O0 -O2)
    foreach(pointer -fomit-frame-pointer -fno-omit-frame-pointer)
      set(object call_tree-${compiler}${level}${pointer}.o)
      add_custom_command(
        OUTPUT ${object}
        COMMAND ${OPSCOPE_TEST_${compiler}} -std=c++17 -fPIC ${level} ${pointer}
                -I${PROJECT_SOURCE_DIR} -c ${CMAKE_CURRENT_SOURCE_DIR}/call_tree.cc -o ${object}
        DEPENDS call_tree.cc call_tree.h)
      list(APPEND objects ${object})
    endforeach()
  endforeach()
endforeach()

# call_tree.cc itself is listed so that the linters find its flags.
opscope_unit_test(stack_differential_test SOURCES differential_test.cc call_tree.cc ${objects}
                  DEPENDS -Wl,--no-as-needed gcc_s -Wl,--as-needed opscope_stack)
