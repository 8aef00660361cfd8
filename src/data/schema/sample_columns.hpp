#pragma once

#include "data/schema/encoding.hpp"

#include <talus/io/sample_options.hpp>

// Which column of a table of samples is used for what. All of it is on this rank alone.
namespace talus::data {

/// What a file holds.
enum class Contents : std::uint8_t { features_and_label, features, labels };

/// The user's options, and what the caller adds to them.
struct SampleRequest : SampleOptions {
  Contents contents = Contents::features_and_label;
  /// Whether the features are wanted as floats, and rows may have lists of labels.
  bool is_for_network = false;
  bool keeps_digits = false; ///< whether a format must give doubles all the same
  /// Whether to fill in `Origin::columns`, which takes a further pass over a table.
  bool describes_columns = false;

  bool gives_floats() const { return is_for_network && !keeps_digits; }
  bool skips_unlabelled() const { return skip_unlabelled.value_or(!encoding); }
};

struct SampleColumns {
  /// For each column of the table, its ColumnKind. A feature of unknown kind counts as a number.
  std::string kinds;
  std::vector<std::size_t> labels = {}; ///< in the order of the outputs
  std::optional<std::size_t> weight = std::nullopt;
  std::vector<std::size_t> derivatives = {};
  /// For each column of the encoding, its place in the table. A label's element means nothing.
  std::vector<std::size_t> sources = {};
  std::vector<std::string> notes = {};

  /// The columns that are neither labels nor unused.
  std::vector<std::size_t> features() const;
  /// The numbers that are read, but are neither features nor labels.
  std::vector<std::size_t> extras() const;
};

/// The names that the options give to columns.
io::Fields names_in(const SampleOptions& options);

/// Of a training file, or of a file of labels: by the options, the names, and last the order.
SampleColumns choose_columns(const io::Table& table, const SampleRequest& request);

/// Fills in the `sources`, and returns an encoding that lacks only what the values must tell.
Encoding encoding_of(const io::Table& table, SampleColumns& columns);

/// Of a later file: by name if both have names, and otherwise by position.
SampleColumns match_columns(const io::Table& table, const SampleRequest& request,
                            const Encoding& training);

} // namespace talus::data
