#pragma once

#include "io/tensors/checksum.hpp"

#include <talus/core/option_table.hpp>
#include <talus/train/checkpoint.hpp>

// What the table of a struct of options does for training: it checks them, stores them, and passes
// them on to later runs. `add_options(table, options)` must declare them.
namespace talus::train {

/// Among a run's stored options: the names of those that followed from its data.
inline constexpr const char* chosen_key = "chosen";

/// Whether an option is still to be filled in. `usual` is its default.
template <class T>
bool is_open(const OptionNames& given, const std::string& name, const T& option, const T& usual) {
  return option == usual && !given.contains(name);
}

/// A copy of some options, with its table.
template <class Options>
struct Tabled {
  explicit Tabled(const Options& values, Options usual = {}) : options(std::move(usual)) {
    add_options(table, options);
    options = values;
  }
  Tabled(const Tabled&) = delete;
  Tabled& operator=(const Tabled&) = delete;

  Options options;
  OptionTable table;
};

// These do the work of the templates below.
void check_table(const Communicator& comm, OptionTable& table);
io::Metadata words_in(OptionTable& table, Scope least);
void fill_in(OptionTable& table, const io::Metadata& words, Scope least, bool as_given);

/// Throws an OptionError if one is out of range, or if the ranks differ. Collective.
template <class Options>
void check_options(const Communicator& comm, const Options& options) {
  Tabled tabled(options);
  check_table(comm, tabled.table);
}

/// Those of at least this scope, by their members' names.
template <class Options>
io::Metadata words_of(const Options& options, Scope least) {
  Tabled tabled(options);
  return words_in(tabled.table, least);
}

/// Fills in the open options of at least this scope from stored `words`, and counts them as given.
template <class Options>
Options inherit(const Options& options, const io::Metadata& words, Scope least,
                const Options& usual = {}) {
  Tabled tabled(options, usual);
  fill_in(tabled.table, words, least, true);
  return tabled.options;
}

/// Gives the open options other defaults, which are those of `preset`.
template <class Options>
Options with_defaults(const Options& options, const Options& preset) {
  Tabled tabled(options);
  fill_in(tabled.table, words_of(preset, Scope::run), Scope::run, false);
  return tabled.options;
}

/// The parts of `text` between the `separator`s. None if it is empty.
std::vector<std::string> split_words(const std::string& text, char separator);

/// A model's `words`, less those that followed from its data, and should follow from the new.
io::Metadata without_chosen(io::Metadata words);

/// For files before version 3 of checkpoints: the word `name`, such as "adam step=0.1", becomes
/// itself and further options. Returns its parts.
std::vector<std::string> unpack(io::Metadata& words, const std::string& name);

void add_checkpoint_options(OptionTable& table, Checkpointing& checkpointing);

/// Those that end training early, whose steps are `units`.
template <class Options>
void add_stopping_options(OptionTable& table, Options& options, const std::string& units,
                          const std::string& usual_patience = "0: off") {
  table
      .add("patience", &options.patience,
           "Keep the best model; stop after N " + units + " without a lower validation loss [" +
               usual_patience + "]")
      .in(Scope::resumed);
  table
      .add("validation_fraction", &options.validation_fraction,
           "Hold out this share, to decide when to stop; with 0, the test set decides [0.1 with a "
           "patience]")
      .in(Scope::identity)
      .below(1);
  table.add("max_runtime", &options.max_seconds, "Seconds of training to stop after [0: never]")
      .known_as("max_seconds")
      .in(Scope::run);
}

} // namespace talus::train
