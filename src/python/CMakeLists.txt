execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# The bindings see only the public headers, like any user's program.
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  input.cpp job.cpp logreg.cpp mf.cpp mlp.cpp module.cpp)
target_link_libraries(_core PRIVATE talus::talus talus_options fmt::fmt)
# Another extension in the process may bring its own Kokkos.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
talus_unite_folders(_core)

# With build/python on PYTHONPATH, the package works without being installed.
set(package ${PROJECT_BINARY_DIR}/python/talus)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS talus/*.py talus/*.pyi talus/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

set_target_properties(_core talus_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  set(destination talus)
  install(TARGETS talus_program DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  set(destination lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/talus)
  set_property(TARGET _core APPEND PROPERTY INSTALL_RPATH ${CMAKE_INSTALL_FULL_LIBDIR})
endif()
install(TARGETS _core DESTINATION ${destination})
install(FILES ${modules} DESTINATION ${destination})
