#pragma once

#include "cli/command.hpp"

#include <talus/io/split.hpp>
#include <talus/mf/options.hpp>

#include <algorithm>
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
  std::optional<bool> stops_on_ndcg;
  std::string start_model;
  std::shared_ptr<const GivenOptions> given;
  ReadOptions reading;
  mf::Options options;

  std::string dataset; ///< the prefix of train.mmc, test.mmc, W.mma and H.mma
  bool read_start_factors = false;
  std::string start_factors_output; ///< a prefix
  std::int64_t expected_rows = 0;
  std::int64_t expected_columns = 0;
};

/// The options that shape a model, for `train` and `tune`.
void add_model_options(Command command, mf::Options& options);

/// After those.
void add_history_switch(Command command, mf::Options& options);

/// The files that saving a model writes. Throws if one must not be replaced. Collective.
std::vector<std::string> model_files(const Context& context, const std::string& path, bool history);

inline bool is_given(const GivenOptions& given, const std::string& name) {
  return std::ranges::count(given, name, &GivenOptions::value_type::first) > 0;
}

/// Settles the preset, with a note, and the epochs. Collective.
void choose_for_data(const Context& context, const RatingsSummary& data, mf::Options& options,
                     const mf::Model* start = nullptr);

void run_mf_train(const Context& context, MfTrainArguments arguments);

} // namespace talus::app
