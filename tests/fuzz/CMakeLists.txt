if(TALUS_FUZZ)
  add_executable(fuzz_readers fuzzer.cpp readers.cpp)
  target_link_libraries(fuzz_readers PRIVATE talus_internal -fsanitize=fuzzer)
endif()

target_sources(io_tests PRIVATE cases_test.cpp readers.cpp)
target_compile_definitions(io_tests PRIVATE TALUS_FUZZ_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
