#pragma once

#include "cli/command.hpp"

#include <talus/logreg/options.hpp>

// Options that `logreg train` and `bench stragglers` share.
namespace talus::app {

/// The objective, the steps and the seed.
void add_descent_options(Command command, logreg::Options& options);

/// All but the scheme.
void add_coding_options(Command command, logreg::Options& options);

void add_row_cost(Command command, logreg::Options& options, const std::string& usual);

/// Prints the ranks that a round is waiting for.
void report_long_wait(const std::vector<int>& ranks);

} // namespace talus::app
