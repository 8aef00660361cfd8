find_package(GTest REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Tests keep their rank counts however few cores there are.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_odls_base_sigkill_timeout=0
  PRTE_MCA_hwloc_default_binding_policy=none OMP_WAIT_POLICY=passive)
set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})

add_library(talus_test_support STATIC support/fixtures.cpp support/main.cpp)
target_include_directories(talus_test_support PUBLIC .)
target_link_libraries(talus_test_support PUBLIC talus_internal GTest::gtest GTest::gmock)

add_library(host_eigen INTERFACE)
target_link_libraries(host_eigen INTERFACE Eigen3::Eigen)
target_compile_definitions(host_eigen INTERFACE EIGEN_NO_CUDA EIGEN_NO_HIP)

foreach(preloaded IN ITEMS faulty_file_system device_guard)
  add_library(${preloaded} MODULE support/${preloaded}.cpp)
  target_link_libraries(${preloaded} PRIVATE talus_options ${CMAKE_DL_LIBS})
endforeach()

add_custom_target(unit_tests)

# Runs the tests of a module once for each of SHAPES, which are written <ranks>x<threads>.
function(talus_add_unit_tests module)
  cmake_parse_arguments(ARG "" "" "SOURCES;SHAPES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${module}/)
  add_executable(${module}_tests ${ARG_SOURCES})
  target_link_libraries(${module}_tests PRIVATE talus_test_support)
  talus_unite_folders(${module}_tests)
  add_dependencies(unit_tests ${module}_tests)
  foreach(shape IN LISTS ARG_SHAPES)
    string(REGEX MATCH "([0-9]+)x([0-9]+)" _ ${shape})
    add_test(NAME ${module}.${shape} COMMAND ${launcher} ${CMAKE_MATCH_1} ${CMAKE_CROSSCOMPILING_EMULATOR}
      $<TARGET_FILE:${module}_tests> --gtest_color=no --gtest_brief=1)
    set_tests_properties(${module}.${shape} PROPERTIES
      LABELS unit TIMEOUT 600 ENVIRONMENT "${environment};OMP_NUM_THREADS=${CMAKE_MATCH_2}")
  endforeach()
endfunction()

function(talus_add_cli_tests name)
  list(JOIN launcher " " launch)
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/cli/${name}_test.py)
  set_tests_properties(cli.${name} PROPERTIES LABELS cli TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${environment};TALUS_PROGRAM=$<TARGET_FILE:talus_program>;TALUS_LAUNCHER=${launch}")
endfunction()

# Examples see only the public headers. Each must print what EXPECTED matches.
function(talus_add_example name ranks expected)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/docs/examples/${name}.cpp)
  target_link_libraries(example_${name} PRIVATE talus::talus talus_options)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tutorials)
  add_test(NAME example.${name} COMMAND ${launcher} ${ranks} $<TARGET_FILE:example_${name}>)
  set_tests_properties(example.${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT "${environment}" PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

talus_add_unit_tests(core SOURCES numbers_test.cpp SHAPES 1x1)
talus_add_unit_tests(machine SOURCES memory_test.cpp pinning_test.cpp placement_test.cpp SHAPES 1x4)
talus_add_unit_tests(comm SOURCES deadline_test.cpp exchange_test.cpp SHAPES 1x1 2x1 3x1 6x1)
talus_add_unit_tests(runtime SOURCES runtime_test.cpp SHAPES 2x1)
talus_add_unit_tests(io
  SOURCES columns_test.cpp dataset_test.cpp delimited_test.cpp dialect_test.cpp entry_list_test.cpp formats_test.cpp frame_test.cpp matrix_market_test.cpp sources_test.cpp tensor_file_test.cpp
  SHAPES 1x1 2x3 4x1)
talus_add_unit_tests(mf
  SOURCES als_test.cpp kernels_test.cpp model_test.cpp neighbors_test.cpp recommend_test.cpp schedule_test.cpp trainer_test.cpp windowed_test.cpp
  SHAPES 1x3 2x2 3x1 4x1)
target_link_libraries(mf_tests PRIVATE host_eigen)
if(NOT TALUS_DEVICE_BACKEND)
  talus_add_unit_tests(lockstep SOURCES factorization_test.cpp SHAPES 1x1)
endif()

talus_add_unit_tests(store SOURCES store_test.cpp SHAPES 1x1 2x2 3x1 4x1)
talus_add_unit_tests(collectives SOURCES ring_test.cpp SHAPES 1x1 2x1 3x1 4x1 5x1 8x1 10x1)
talus_add_unit_tests(coding SOURCES code_test.cpp reducer_test.cpp SHAPES 1x1 2x2 5x1 6x1 9x1)
talus_add_unit_tests(logreg SOURCES batches_test.cpp gradient_test.cpp objective_test.cpp trainer_test.cpp SHAPES 1x3 2x1 5x1)
target_link_libraries(logreg_tests PRIVATE host_eigen)
talus_add_unit_tests(network SOURCES activation_test.cpp graph_test.cpp passes_test.cpp SHAPES 1x3)
talus_add_unit_tests(mlp SOURCES gemm_test.cpp options_test.cpp overfitting_test.cpp predictor_test.cpp surrogate_test.cpp trainer_test.cpp
  SHAPES 1x2 2x1 3x1 4x1)
target_link_libraries(mlp_tests PRIVATE host_eigen)

talus_add_unit_tests(train SOURCES arrays_test.cpp job_test.cpp loop_test.cpp moments_test.cpp options_test.cpp validation_test.cpp SHAPES 1x2 3x1)

talus_add_unit_tests(device SOURCES kernels_test.cpp portability_test.cpp setup_test.cpp traffic_test.cpp SHAPES 1x2 2x1 3x1)
add_executable(planted_access device/planted_access.cpp)
target_link_libraries(planted_access PRIVATE talus::talus talus_options)

add_subdirectory(fuzz)

talus_add_cli_tests(mf)
talus_add_cli_tests(recommend)
talus_add_cli_tests(clicks)
talus_add_cli_tests(likes)
talus_add_cli_tests(top_n)
talus_add_cli_tests(history)
talus_add_cli_tests(files)
talus_add_cli_tests(cases)
talus_add_cli_tests(ratings_tables)
talus_add_cli_tests(sample_tables)
talus_add_cli_tests(layouts)
talus_add_cli_tests(layers)
talus_add_cli_tests(parquet)
if(TALUS_PYARROW)
  set_property(TEST cli.parquet APPEND PROPERTY ENVIRONMENT PYTHONPATH=${TALUS_PYARROW}/..)
endif()
talus_add_cli_tests(early_stopping)
talus_add_cli_tests(report)
talus_add_cli_tests(manual)
talus_add_cli_tests(logreg)
talus_add_cli_tests(stragglers)
talus_add_cli_tests(deadlines)
talus_add_cli_tests(checkpoint)
talus_add_cli_tests(safe_files)
set_property(TEST cli.safe_files APPEND PROPERTY ENVIRONMENT TALUS_FAULTY_FILE_SYSTEM=$<TARGET_FILE:faulty_file_system>)
talus_add_cli_tests(mlp)
talus_add_cli_tests(supervised)
talus_add_cli_tests(defaults)
talus_add_cli_tests(fashion_mnist)
talus_add_cli_tests(public_data)

if(TALUS_PYTHON)
  list(JOIN launcher " " launch)
  foreach(name IN ITEMS estimators factorization frames front_ends manual onnx process supervised surrogates)
    add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/python/${name}_test.py)
    set_tests_properties(python.${name} PROPERTIES LABELS python TIMEOUT 600 ENVIRONMENT
      "${environment};TALUS_PROGRAM=$<TARGET_FILE:talus_program>;TALUS_LAUNCHER=${launch};PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}/cli")
  endforeach()
  add_executable(job_runner python/job_runner.cpp)
  target_link_libraries(job_runner PRIVATE talus::talus talus_options)
  set_property(TEST python.front_ends APPEND PROPERTY ENVIRONMENT TALUS_JOB_RUNNER=$<TARGET_FILE:job_runner>)
endif()

talus_add_example(01_recommend 2 "ann may like Thief")
talus_add_example(02_training_loop 2 "test RMSE 0\\.[56]")
talus_add_example(03_classify 3 "the weights are 2\\.0 and -1\\.0")
talus_add_example(04_surrogate 2 "off by 0\\.[0-9]+% on average")
talus_add_example(05_gradient_coding 5 "y = 2 \\+ 3 x")
talus_add_example(06_parameter_store 3 "neighbours (1\\.0|0\\.9)[0-9]*, strangers -?0\\.[0-2]")
talus_add_example(07_collectives 2 "last weight -0\\.5")
talus_add_example(08_online_surrogate 2 "made [7-9][0-9]% of the steps, and no cell is off by more than 0\\.[0-9]+%")

if(TALUS_FORTRAN AND TALUS_ONNX_VERSION)
  find_package(OpenMP REQUIRED COMPONENTS Fortran)
  set(tutorial ${PROJECT_SOURCE_DIR}/docs/examples/fortran)
  add_executable(example_09_fortran ${tutorial}/09_fortran.f90)
  add_executable(module_test network/module_test.f90)
  foreach(program IN ITEMS example_09_fortran module_test)
    target_link_libraries(${program} PRIVATE talus::fortran OpenMP::OpenMP_Fortran)
    target_compile_options(${program} PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-std=f2018 -Wall $<$<BOOL:${TALUS_WERROR}>:-Werror>>)
  endforeach()
  add_test(NAME network.fortran COMMAND module_test ${CMAKE_CURRENT_SOURCE_DIR}/data/square.onnx)
  add_test(NAME example.09_fortran COMMAND example_09_fortran ${tutorial}/viscosity.onnx)
  set_tests_properties(example.09_fortran PROPERTIES ENVIRONMENT OMP_NUM_THREADS=3
    PASS_REGULAR_EXPRESSION "off by at most 0\\.[0-9]+%, and its slope on average by [0-2]\\.[0-9]+%")
endif()

# The presets allow four jobs, so two of these run at once. The one that is left out mostly sleeps.
get_directory_property(busy_tests TESTS)
list(REMOVE_ITEM busy_tests cli.deadlines)
set_tests_properties(${busy_tests} PROPERTIES PROCESSORS 2)
