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
struct RingOptions;
struct SampleOptions;
} // namespace talus

namespace talus::app {

/// What the command line asks for. Parsing fills it in before MPI and Kokkos start.
struct Invocation {
  int threads = 0;
  std::function<void(const Context&)> run;
  bool bind = true;
};

void add_mf_train(CLI::App& parent, Invocation& invocation);
void add_mf_predict(CLI::App& parent, Invocation& invocation);
void add_mlp_train(CLI::App& parent, Invocation& invocation);
void add_mlp_predict(CLI::App& parent, Invocation& invocation);
void add_bench_mlp(CLI::App& parent, Invocation& invocation);
void add_bench_allreduce(CLI::App& parent, Invocation& invocation);
void add_topo(CLI::App& parent, Invocation& invocation);
void add_generate(CLI::App& parent, Invocation& invocation);
void add_inspect(CLI::App& parent, Invocation& invocation);

/// Adds a subcommand with the options --threads and --bind. If it is chosen, `run` becomes the
/// invocation.
CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& description,
                      Invocation& invocation, std::function<void(const Context&)> run);

void add_read_options(CLI::App& command, ReadOptions& options);
void add_sample_options(CLI::App& command, SampleOptions& options);
void add_ring_options(CLI::App& command, RingOptions& options);

/// Adds an option that takes one of `words`, and passes its position to `choose`.
void add_choice(CLI::App& command, const std::string& name, const std::vector<std::string>& words,
                const std::string& description, const std::function<void(std::size_t)>& choose);

/// `words` name the enumerators in order.
template <class Words, class Enum>
void add_enum(CLI::App& command, const std::string& name, const Words& words, Enum& value,
              const std::string& description) {
  add_choice(command, name, {words.begin(), words.end()}, description,
             [&value](std::size_t choice) { value = static_cast<Enum>(choice); });
}

/// Adds an option that takes whole numbers with commas between, or "none".
void add_widths(CLI::App& command, const std::string& name, std::vector<int>& widths,
                const std::string& description);

} // namespace talus::app
