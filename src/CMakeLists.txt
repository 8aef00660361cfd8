add_library(talus
  collectives/arithmetic.cpp
  collectives/lane.cpp
  collectives/network.cpp
  collectives/opening.cpp
  collectives/ring.cpp
  collectives/sequencer.cpp
  comm/communicator.cpp
  comm/exchange.cpp
  comm/session.cpp
  comm/shared_window.cpp
  comm/transfer.cpp
  core/host_threads.cpp
  core/pages.cpp
  io/array_file.cpp
  io/delimited.cpp
  io/dense_matrix.cpp
  io/fields.cpp
  io/file.cpp
  io/generate.cpp
  io/id_tensors.cpp
  io/ids.cpp
  io/matrix_market.cpp
  io/matrix_market_header.cpp
  io/ratings.cpp
  io/ratings_data.cpp
  io/samples.cpp
  io/table_layout.cpp
  io/tensor.cpp
  io/tensor_file.cpp
  io/text_file.cpp
  io/text_output.cpp
  io/text_samples.cpp
  io/value_statistics.cpp
  machine/binding.cpp
  machine/placement.cpp
  machine/ring_order.cpp
  machine/topology.cpp
  mf/blocked_entries.cpp
  mf/column_ring.cpp
  mf/dsgd.cpp
  mf/factor_tables.cpp
  mf/grid.cpp
  mf/model.cpp
  mf/model_file.cpp
  mf/options.cpp
  mf/predict.cpp
  mf/start_point.cpp
  mf/team_kernels.cpp
  mf/train.cpp
  mf/trainer.cpp
  mlp/gemm.cpp
  mlp/kernels.cpp
  mlp/learner.cpp
  mlp/model.cpp
  mlp/network.cpp
  mlp/task.cpp
  mlp/trainer.cpp
  optim/update.cpp
  runtime/context.cpp
  runtime/runtime.cpp
  runtime/seating.cpp)
if(NOT TALUS_DEVICE_BACKEND)
  target_sources(talus PRIVATE mf/simd_kernels.cpp)
endif()
add_library(talus::talus ALIAS talus)

target_compile_features(talus PUBLIC cxx_std_20)
target_include_directories(talus PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(talus
  PUBLIC Kokkos::kokkos MPI::MPI_CXX
  PRIVATE Kokkos::kokkoskernels PkgConfig::hwloc PkgConfig::numa ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS}
    fmt::fmt nlohmann_json::nlohmann_json $<BUILD_INTERFACE:talus_options>)
set_property(SOURCE runtime/runtime.cpp PROPERTY COMPILE_DEFINITIONS TALUS_VERSION="${PROJECT_VERSION}")

# The library with its private headers, for the program and the tests.
add_library(talus_internal INTERFACE)
target_include_directories(talus_internal INTERFACE .)
target_link_libraries(talus_internal INTERFACE talus fmt::fmt nlohmann_json::nlohmann_json talus_options)
