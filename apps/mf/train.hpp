#pragma once

#include <talus/io/split.hpp>
#include <talus/mf/options.hpp>

#include <cstdint>
#include <string>

namespace talus::app {

struct MfTrainArguments {
  std::string train;
  std::string test;
  std::string model;
  std::string log;
  std::optional<Split> split;
  std::optional<int> top;
  ReadOptions reading;
  mf::Options options;

  std::string dataset; ///< the prefix of train.mmc, test.mmc, W.mma and H.mma
  bool read_start_factors = false;
  std::string start_factors_output; ///< a prefix
  std::int64_t expected_rows = 0;
  std::int64_t expected_columns = 0;
};

void run_mf_train(const Context& context, MfTrainArguments arguments);

} // namespace talus::app
