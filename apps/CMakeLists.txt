add_executable(talus_program
  any_input.cpp
  bench_allreduce.cpp
  bench_logreg.cpp
  bench_mf.cpp
  bench_mlp.cpp
  bench_stragglers.cpp
  checkpoints.cpp
  command.cpp
  common_options.cpp
  convert.cpp
  event_log.cpp
  generate.cpp
  inputs.cpp
  inspect.cpp
  logreg_options.cpp
  logreg_predict.cpp
  logreg_train.cpp
  main.cpp
  mf_export.cpp
  mf_predict.cpp
  mf_recommend.cpp
  mf_train.cpp
  mf_train_options.cpp
  mlp_predict.cpp
  mlp_train.cpp
  outputs.cpp
  progress.cpp
  reductions.cpp
  report/report.cpp
  report/run_log.cpp
  report/sections.cpp
  report/svg.cpp
  topo.cpp)
if(NOT TALUS_DEVICE_BACKEND)
  target_sources(talus_program PRIVATE bench_peak.cpp)
endif()
target_include_directories(talus_program PRIVATE .)
target_link_libraries(talus_program PRIVATE talus_internal CLI11::CLI11)
set_target_properties(talus_program PROPERTIES
  OUTPUT_NAME talus
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(Kokkos_ENABLE_CUDA)
  add_subdirectory(cuda_starter)
endif()
