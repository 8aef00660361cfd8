#pragma once

#include <talus/io/read_options.hpp>

#include <functional>
#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming): CLI11's name
class App;
}

namespace talus {
class Context;
}

namespace talus::app {

/// What the command line asks for. Parsing fills it in before MPI and Kokkos start.
struct Invocation {
  int threads = 0;
  std::function<void(const Context&)> run;
};

void add_mf_train(CLI::App& parent, Invocation& invocation);
void add_mf_predict(CLI::App& parent, Invocation& invocation);
void add_generate(CLI::App& parent, Invocation& invocation);
void add_inspect(CLI::App& parent, Invocation& invocation);

/// Adds a subcommand with the option --threads. If it is chosen, `run` becomes the invocation.
CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description,
                      Invocation& invocation, std::function<void(const Context&)> run);

void add_read_options(CLI::App& command, ReadOptions& options);

} // namespace talus::app
