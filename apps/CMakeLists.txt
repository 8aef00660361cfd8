file(GLOB sources CONFIGURE_DEPENDS main.cpp bench/*.cpp cli/*.cpp data/*.cpp logreg/*.cpp mf/*.cpp mlp/*.cpp report/*.cpp)
add_executable(talus_program ${sources})
target_include_directories(talus_program PRIVATE .)
target_link_libraries(talus_program PRIVATE talus_internal CLI11::CLI11)
set_target_properties(talus_program PROPERTIES
  OUTPUT_NAME talus
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(Kokkos_ENABLE_CUDA)
  add_subdirectory(cuda_starter)
endif()
