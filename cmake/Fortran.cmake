# Defines talus::fortran. A module's file suits only the compiler that made it, so the project that
# uses the module compiles it, from this `source`.
function(talus_add_fortran_module source)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET talus::fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/talus_modules)
  add_library(talus_fortran STATIC ${source})
  add_library(talus::fortran ALIAS talus_fortran)
  set_target_properties(talus_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  # Without this, gfortran may keep local arrays in static memory, which threads would share.
  target_compile_options(talus_fortran PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-frecursive>)
  target_include_directories(talus_fortran INTERFACE ${modules})
  target_link_libraries(talus_fortran INTERFACE $<LINK_ONLY:talus::network>)
endfunction()
