# Builds the tutorials against an installed Talus.
cmake_minimum_required(VERSION 3.25)
project(talus_tutorials LANGUAGES CXX)

# Without a build type, CMake does not optimise, and Kokkos's kernels are many times slower.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(talus 0.1 REQUIRED)

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE talus::talus)
endforeach()
