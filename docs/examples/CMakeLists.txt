# Builds the tutorials against an installed Talus.
cmake_minimum_required(VERSION 3.25)
project(talus_tutorials LANGUAGES CXX)

find_package(talus 0.1 REQUIRED)

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE talus::talus)
endforeach()
