add_executable(talus_program
  data/any_input.cpp
  bench/allreduce.cpp
  bench/logreg.cpp
  bench/mf.cpp
  bench/mlp.cpp
  bench/stragglers.cpp
  cli/checkpoints.cpp
  cli/command.cpp
  cli/common_options.cpp
  data/convert.cpp
  cli/event_log.cpp
  data/generate.cpp
  cli/inputs.cpp
  data/inspect.cpp
  logreg/options.cpp
  logreg/predict.cpp
  logreg/train.cpp
  main.cpp
  mf/export.cpp
  mf/predict.cpp
  mf/recommend.cpp
  mf/train.cpp
  mf/train_options.cpp
  mlp/predict.cpp
  mlp/train.cpp
  cli/outputs.cpp
  cli/progress.cpp
  bench/reductions.cpp
  report/report.cpp
  report/run_log.cpp
  report/sections.cpp
  report/svg.cpp
  bench/topo.cpp)
if(NOT TALUS_DEVICE_BACKEND)
  target_sources(talus_program PRIVATE bench/peak.cpp)
endif()
target_include_directories(talus_program PRIVATE .)
target_link_libraries(talus_program PRIVATE talus_internal CLI11::CLI11)
set_target_properties(talus_program PROPERTIES
  OUTPUT_NAME talus
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(Kokkos_ENABLE_CUDA)
  add_subdirectory(cuda_starter)
endif()
