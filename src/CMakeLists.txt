add_library(talus
  coding/code.cpp
  coding/coordinator.cpp
  coding/cyclic.cpp
  coding/encoder.cpp
  coding/link.cpp
  coding/plain_sums.cpp
  coding/random_cyclic.cpp
  coding/reducer.cpp
  coding/worker.cpp
  collectives/arithmetic.cpp
  collectives/device_inbox.cpp
  collectives/lane.cpp
  collectives/network.cpp
  collectives/opening.cpp
  collectives/ring.cpp
  collectives/sequencer.cpp
  comm/communicator.cpp
  comm/exchange.cpp
  comm/mailbox.cpp
  comm/message_buffer.cpp
  comm/session.cpp
  comm/shared_window.cpp
  comm/transfer.cpp
  core/failure.cpp
  core/host_threads.cpp
  core/pages.cpp
  core/vectors.cpp
  io/array_file.cpp
  io/array_format.cpp
  io/binary_dataset.cpp
  io/binary_ratings.cpp
  io/bytes/file.cpp
  io/bytes/output_file.cpp
  io/bytes/paths.cpp
  io/bytes/shared_file.cpp
  io/bytes/temporary.cpp
  io/dataset.cpp
  io/dataset_rows.cpp
  io/delimited.cpp
  io/dense_matrix.cpp
  io/encoding.cpp
  io/encoding_tensors.cpp
  io/fields.cpp
  io/generate.cpp
  io/generate_classes.cpp
  io/id_tensors.cpp
  io/ids.cpp
  io/label_list.cpp
  io/libsvm.cpp
  io/line_reader.cpp
  io/matrix_market.cpp
  io/matrix_market_header.cpp
  io/npz.cpp
  io/numbers.cpp
  io/partition_folder.cpp
  io/partition_output.cpp
  io/ratings.cpp
  io/ratings_data.cpp
  io/ratings_layout.cpp
  io/record_output.cpp
  io/repeats.cpp
  io/row_list.cpp
  io/sample_table.cpp
  io/samples.cpp
  io/split.cpp
  io/table.cpp
  io/table_dataset.cpp
  io/tensor.cpp
  io/tensor_file.cpp
  io/text_file.cpp
  io/text_output.cpp
  io/text_samples.cpp
  io/text_spool.cpp
  io/text_stream.cpp
  io/value_statistics.cpp
  logreg/checkpoint.cpp
  logreg/gradient.cpp
  logreg/metrics.cpp
  logreg/model.cpp
  logreg/rows.cpp
  logreg/setup.cpp
  logreg/sparse_product.cpp
  logreg/spmv_gradient.cpp
  logreg/team_gradient.cpp
  logreg/test_measure.cpp
  logreg/trainer.cpp
  machine/binding.cpp
  machine/blas.cpp
  machine/gpus.cpp
  machine/placement.cpp
  machine/ring_order.cpp
  machine/topology.cpp
  mf/blocked_entries.cpp
  mf/checkpoint.cpp
  mf/column_ring.cpp
  mf/damping.cpp
  mf/device_entries.cpp
  mf/dsgd.cpp
  mf/entries_by_row.cpp
  mf/factor_share.cpp
  mf/fold_in.cpp
  mf/grid.cpp
  mf/grid_engine.cpp
  mf/model.cpp
  mf/model_file.cpp
  mf/options.cpp
  mf/predict.cpp
  mf/recommend.cpp
  mf/start_point.cpp
  mf/team_kernels.cpp
  mf/top_columns.cpp
  mf/train.cpp
  mf/trainer.cpp
  mf/windowed_entries.cpp
  mf/windowed_sgd.cpp
  mlp/checkpoint.cpp
  mlp/kernels.cpp
  mlp/learner.cpp
  mlp/model.cpp
  mlp/network.cpp
  mlp/task.cpp
  mlp/trainer.cpp
  optim/descent.cpp
  optim/gemm.cpp
  optim/lbfgs.cpp
  optim/update.cpp
  runtime/context.cpp
  runtime/runtime.cpp
  runtime/seating.cpp
  runtime/version.cpp
  store/ledger.cpp
  store/merge.cpp
  store/remote.cpp
  store/row_mover.cpp
  store/service.cpp
  store/store.cpp
  train/checkpoint_file.cpp
  train/checkpoint_lock.cpp
  train/supervisor.cpp
  train/suspension.cpp)
if(NOT TALUS_DEVICE_BACKEND)
  target_sources(talus PRIVATE logreg/simd_gradient.cpp mf/simd_kernels.cpp)
endif()
add_library(talus::talus ALIAS talus)

# Under TALUS_UNITY_BUILD, a module is one unit, so private names must differ within it.
get_target_property(sources talus SOURCES)
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[^/]+" module ${source})
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${module})
endforeach()
set_property(TARGET talus PROPERTY UNITY_BUILD_MODE GROUP)
set_property(TARGET talus PROPERTY UNITY_BUILD ${TALUS_UNITY_BUILD})
# GCC takes an included source for a header, whose private types it warns of.
target_compile_options(talus PRIVATE $<$<AND:$<BOOL:${TALUS_UNITY_BUILD}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)

target_compile_features(talus PUBLIC cxx_std_20)
target_include_directories(talus PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(talus
  PUBLIC Kokkos::kokkos MPI::MPI_CXX
  PRIVATE Kokkos::kokkoskernels PkgConfig::hwloc PkgConfig::numa ZLIB::ZLIB PkgConfig::libzip Iconv::Iconv Threads::Threads ${CMAKE_DL_LIBS}
    fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:talus_options>)
# A driver compiles a whole module at its first launch, and GEMM's has dozens of unused kernels.
if(Kokkos_ENABLE_SYCL)
  target_link_options(talus INTERFACE $<BUILD_INTERFACE:-fsycl-device-code-split=per_kernel>)
endif()
# Eigen serves the host alone.
set_property(SOURCE coding/code.cpp coding/random_cyclic.cpp PROPERTY COMPILE_DEFINITIONS EIGEN_NO_CUDA EIGEN_NO_HIP EIGEN_DONT_PARALLELIZE)
set_property(SOURCE runtime/version.cpp PROPERTY COMPILE_DEFINITIONS TALUS_VERSION="${PROJECT_VERSION}")

# The library with its private headers, for the program and the tests.
add_library(talus_internal INTERFACE)
target_include_directories(talus_internal INTERFACE .)
target_link_libraries(talus_internal INTERFACE talus fmt::fmt nlohmann_json::nlohmann_json talus_options)
