#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What the name of a column says about its use. One table lists the usual names.
namespace talus::io {

enum class Role : std::uint8_t { none, index, user, item, value, time, label };

struct NamedRole {
  Role role = Role::none;
  /// Among several columns with one role, the highest wins: movie_id goes before title.
  int certainty = 0;
};

/// A name with this certainty could well mean something else, as `weight` and `title` do.
inline constexpr int doubtful_name = 1;

/// Takes any letter case, any way of joining words, and a type after a colon, as RecBole writes it.
NamedRole role_of(const std::string& name);

/// As in id, memberId or member_id, but not DAVID.
bool names_an_id(const std::string& name);

/// What whole numbers under a name stand for.
enum class Numbers : std::uint8_t {
  unknown,
  ids,        ///< as in PassengerId, RowNumber and S.No
  codes,      ///< of classes, as in digit and cover_type
  quantities, ///< as in price, n_visits and time_step
};
Numbers numbers_named(const std::string& name);

/// Whether the values of ratings under this name say how often, as plays and Quantity do.
bool names_a_count(const std::string& name);

/// How many fields at the start of `header` are an index that pandas or R has added.
std::size_t index_fields(const std::vector<std::string>& header);

} // namespace talus::io
