find_package(GTest REQUIRED)

# The compiler reports each basic block of the library, and each launch goes through counted_launches.hpp.
foreach(library IN ITEMS talus talus_network)
  target_compile_definitions(${library} PUBLIC TALUS_PLAYS_GPU)
  target_compile_options(${library} PRIVATE -fsanitize-coverage=trace-pc -include${CMAKE_CURRENT_SOURCE_DIR}/counted_launches.hpp)
endforeach()
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/core/kokkos/host_threads.cpp TARGET_DIRECTORY talus_network
  PROPERTY COMPILE_DEFINITIONS TALUS_LAUNCHES_ON_HOST)

add_executable(shapes_tests shapes_test.cpp planted_kernels.cpp ../support/fixtures.cpp ../support/main.cpp
  ${PROJECT_SOURCE_DIR}/apps/bench/kernel_cases.cpp)
set_property(SOURCE planted_kernels.cpp PROPERTY COMPILE_OPTIONS -fsanitize-coverage=trace-pc)
target_include_directories(shapes_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(shapes_tests PRIVATE talus_internal GTest::gtest GTest::gmock)
