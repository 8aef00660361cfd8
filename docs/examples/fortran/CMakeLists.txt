# Builds the Fortran tutorial against an installed Talus. It needs no MPI.
cmake_minimum_required(VERSION 3.25)
project(talus_fortran_tutorial LANGUAGES CXX Fortran)

find_package(talus 0.1 REQUIRED COMPONENTS network)
find_package(OpenMP REQUIRED COMPONENTS Fortran)

add_executable(09_fortran 09_fortran.f90)
target_link_libraries(09_fortran PRIVATE talus::fortran OpenMP::OpenMP_Fortran)
