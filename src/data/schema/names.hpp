#pragma once

#include "io/text/header.hpp"

// What the name of a column says about its use. One table lists the usual names.
namespace talus::data {

enum class Role : std::uint8_t { none, index, user, item, value, time, label };

/// What whole numbers under a name stand for.
enum class Numbers : std::uint8_t {
  unknown,
  ids,        ///< as in PassengerId, RowNumber and S.No
  codes,      ///< of classes, as in digit and cover_type
  counts,     ///< of what a user has done, as in plays and Quantity
  quantities, ///< as in price and time_step
};

struct Meaning {
  Role role = Role::none;
  /// Among several columns with one role, the highest wins: movie_id goes before title.
  int certainty = 0;
  Numbers numbers = Numbers::unknown;
};

/// A name with this certainty could well mean something else, as `weight` and `title` do.
inline constexpr int doubtful_name = 1;

/// Takes any letter case, any way of joining words, and a type after a colon, as RecBole writes it.
Meaning meaning_of(const std::string& name);

inline bool names_a_count(const std::string& name) {
  return meaning_of(name).numbers == Numbers::counts;
}

inline bool names_a_rating(const std::string& name) {
  const Meaning meaning = meaning_of(name);
  return meaning.role == Role::value && meaning.certainty > doubtful_name;
}

/// A header may have the usual names, those that options have `given`, and those of `training`.
io::HeaderHints header_hints(io::Fields given, io::Fields training = {});

} // namespace talus::data
