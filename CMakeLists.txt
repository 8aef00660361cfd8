cmake_minimum_required(VERSION 3.25)
project(talus VERSION 0.1.0 DESCRIPTION "Gradient-descent training on HPC clusters" LANGUAGES CXX)

option(TALUS_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TALUS_NATIVE "Use all instructions of the building machine, unless the flags name a target" ON)
option(TALUS_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)

add_subdirectory(src)
add_subdirectory(apps)
if(TALUS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
