#pragma once

#include "comm/communicator.hpp"
#include "io/text/index.hpp"

#include <optional>
#include <string>
#include <vector>

namespace talus::data {

/// What the user calls each row, or each column: either names, of which each rank keeps an even
/// share, or consecutive numbers. Members that take a Communicator are collective.
class Ids {
public:
  Ids() = default;
  static Ids numbered(std::int64_t count, int first_number);
  /// `own` holds the names of the indices `comm.share(count)`.
  static Ids named(std::int64_t count, std::vector<std::string> own);
  /// The ranks' `names`, in rank order.
  static Ids from_slices(const Communicator& comm, std::vector<std::string> names);

  std::int64_t count() const { return count_; }
  /// Empty for names.
  std::optional<int> first_number() const { return first_number_; }

  /// The names of the indices `comm.share(count())`. Not collective.
  std::vector<std::string> own_names(const Communicator& comm) const;

  std::vector<std::string> names_of(const Communicator& comm,
                                    const std::vector<io::Index>& indices) const;

  /// The indices here of what `other` calls `indices`, with `no_index` for what is unknown here.
  /// Two numberings correspond by position, whatever they start from.
  std::vector<io::Index> translate(const Communicator& comm, const Ids& other,
                                   std::vector<io::Index> indices) const;

  /// `no_index` for what is unknown. An unknown name is tried in another spelling: 51.0 as 51, or
  /// with its accents in the other Unicode form.
  std::vector<io::Index> find(const Communicator& comm,
                              const std::vector<std::string>& names) const;

private:
  std::vector<io::Index> find_exactly(const Communicator& comm,
                                      const std::vector<std::string>& names) const;

  std::int64_t count_ = 0;
  std::optional<int> first_number_;
  std::vector<std::string> own_;
};

std::vector<io::Index> indices_in(Range range);

struct Numbering {
  Ids ids;
  std::vector<io::Index> indices; ///< of the names that this rank brought
};

/// Numbers the distinct names of all ranks. They are put in the order of their hashes, which
/// depends neither on who brought a name nor on when. Collective.
Numbering number_names(const Communicator& comm, const std::vector<std::string>& names);

} // namespace talus::data
