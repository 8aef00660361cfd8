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
  collectives/algorithms/arithmetic.cpp
  collectives/transport/device_inbox.cpp
  collectives/algorithms/ring_pipeline.cpp
  collectives/transport/network.cpp
  collectives/algorithms/handshake.cpp
  collectives/ring.cpp
  collectives/sequencer.cpp
  comm/communicator.cpp
  comm/exchange.cpp
  comm/mailbox.cpp
  comm/message_buffer.cpp
  comm/session.cpp
  comm/shared_window.cpp
  comm/transfer.cpp
  core/util/failure.cpp
  core/kokkos/host_threads.cpp
  core/memory/pages.cpp
  core/kokkos/vectors.cpp
  io/formats/array_file.cpp
  io/formats/array_format.cpp
  io/formats/binary_dataset.cpp
  io/formats/binary_ratings.cpp
  io/bytes/file.cpp
  io/bytes/output_file.cpp
  io/bytes/paths.cpp
  io/bytes/shared_file.cpp
  io/bytes/temporary.cpp
  io/features/dataset.cpp
  io/features/dataset_rows.cpp
  io/formats/delimited.cpp
  io/output/dense_matrix.cpp
  io/features/encoding.cpp
  io/tensors/encoding_tensors.cpp
  io/text/fields.cpp
  io/generate/generate.cpp
  io/generate/generate_classes.cpp
  io/tensors/id_tensors.cpp
  io/ratings/ids.cpp
  io/features/label_list.cpp
  io/formats/libsvm.cpp
  io/text/line_reader.cpp
  io/formats/matrix_market.cpp
  io/formats/matrix_market_header.cpp
  io/formats/npz.cpp
  io/text/numbers.cpp
  io/formats/partition_folder.cpp
  io/output/partition_output.cpp
  io/ratings/ratings.cpp
  io/ratings/ratings_data.cpp
  io/ratings/ratings_layout.cpp
  io/output/record_output.cpp
  io/ratings/repeats.cpp
  io/features/row_list.cpp
  io/features/sample_layout.cpp
  io/features/samples.cpp
  io/ratings/split.cpp
  io/text/table_layout.cpp
  io/formats/table_dataset.cpp
  io/tensors/tensor.cpp
  io/tensors/tensor_file.cpp
  io/text/text_file.cpp
  io/output/text_output.cpp
  io/formats/text_samples.cpp
  io/text/text_spool.cpp
  io/text/text_stream.cpp
  io/ratings/value_statistics.cpp
  logreg/checkpoint.cpp
  logreg/kernels/gradient.cpp
  logreg/metrics.cpp
  logreg/model.cpp
  logreg/kernels/rows.cpp
  logreg/setup.cpp
  logreg/kernels/sparse_product.cpp
  logreg/kernels/spmv_gradient.cpp
  logreg/kernels/team_gradient.cpp
  logreg/test_measure.cpp
  logreg/trainer.cpp
  machine/binding.cpp
  machine/blas.cpp
  machine/gpus.cpp
  machine/placement.cpp
  machine/ring_order.cpp
  machine/topology.cpp
  mf/layout/blocked_entries.cpp
  mf/checkpoint.cpp
  mf/solvers/dsgd/column_ring.cpp
  mf/solvers/store_sgd/damping.cpp
  mf/layout/device_entries.cpp
  mf/solvers/dsgd/dsgd.cpp
  mf/recommend/entries_by_row.cpp
  mf/layout/factor_share.cpp
  mf/recommend/fold_in.cpp
  mf/layout/grid.cpp
  mf/solvers/grid_solver.cpp
  mf/model/model.cpp
  mf/model/model_file.cpp
  mf/options.cpp
  mf/model/predict.cpp
  mf/recommend/recommend.cpp
  mf/kernels/start_point.cpp
  mf/kernels/team_kernels.cpp
  mf/recommend/top_columns.cpp
  mf/train.cpp
  mf/trainer.cpp
  mf/layout/windowed_entries.cpp
  mf/solvers/store_sgd/store_sgd.cpp
  mlp/checkpoint.cpp
  mlp/kernels.cpp
  mlp/learner.cpp
  mlp/model.cpp
  mlp/network.cpp
  mlp/schema.cpp
  mlp/trainer.cpp
  optim/descent.cpp
  blas/gemm.cpp
  optim/lbfgs.cpp
  optim/update.cpp
  runtime/context.cpp
  runtime/runtime.cpp
  runtime/rank_layout.cpp
  runtime/version.cpp
  store/ownership_directory.cpp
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
  target_sources(talus PRIVATE logreg/kernels/simd_gradient.cpp mf/kernels/simd_kernels.cpp)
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
