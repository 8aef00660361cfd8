# The program that scripts/simulate runs. Its MPI is SimGrid's, and all its ranks are one process.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(talus_simulation ${sources})
target_link_libraries(talus_simulation PRIVATE talus_internal)
set_target_properties(talus_simulation PROPERTIES
  OUTPUT_NAME talus-simulation
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
talus_unite_folders(talus_simulation)
