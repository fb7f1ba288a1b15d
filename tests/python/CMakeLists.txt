if(TARGET Python::Python)
  include(${CMAKE_CURRENT_LIST_DIR}/hosts.cmake)
endif()
