# The commands see only the public headers, like any user's program.
file(GLOB sources CONFIGURE_DEPENDS main.cpp cli/*.cpp data/*.cpp logreg/*.cpp mf/*.cpp mlp/*.cpp report/*.cpp)
add_executable(talus_program ${sources})
target_include_directories(talus_program PRIVATE .)
target_link_libraries(talus_program PRIVATE talus::talus talus_benchmarks talus_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(talus_program PROPERTIES
  OUTPUT_NAME talus
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
talus_unite_folders(talus_program)

# Benchmarks and diagnostics measure the library's parts, so they see its private headers too.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
if(TALUS_DEVICE_BACKEND)
  list(FILTER sources EXCLUDE REGEX "/peak[.]cpp$")
endif()
add_library(talus_benchmarks OBJECT ${sources})
target_include_directories(talus_benchmarks PRIVATE .)
target_link_libraries(talus_benchmarks PRIVATE talus_internal)
talus_unite_folders(talus_benchmarks)

if(Kokkos_ENABLE_CUDA)
  add_subdirectory(cuda_starter)
endif()
