if(NOT Python_Development.Module_FOUND)
  return()
endif()

add_subdirectory(src)
if(TARGET opscope_engine)
  add_dependencies(opscope_python_package opscope_engine)
endif()

# The build's python/ is a site directory. Its package has the wheel's layout, made of links.
function(link_into_package source name)
  get_filename_component(folder ${OPSCOPE_PACKAGE_DIR}/${name} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${source} ${OPSCOPE_PACKAGE_DIR}/${name} SYMBOLIC)
endfunction()

set(package ${CMAKE_CURRENT_SOURCE_DIR}/opscope)
file(GLOB_RECURSE files RELATIVE ${package} CONFIGURE_DEPENDS
     ${package}/*.py ${package}/*.pyi ${package}/py.typed)
foreach(file IN LISTS files)
  link_into_package(${package}/${file} ${file})
endforeach()
link_into_package(${CMAKE_CURRENT_SOURCE_DIR}/opscope.pth ../opscope.pth)
link_into_package(${OPSCOPE_SOURCE_DIR}/include include)
link_into_package(${OPSCOPE_SOURCE_DIR}/interp_hooks/torch share/opscope/torch)
link_into_package(${CMAKE_LIBRARY_OUTPUT_DIRECTORY} lib)
link_into_package(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} bin)

if(SKBUILD)
  install(FILES opscope.pth DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
