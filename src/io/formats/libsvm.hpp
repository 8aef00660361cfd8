#pragma once

#include "io/formats/row_list.hpp"
#include "io/text/text_file.hpp"

namespace talus::io {

/// One rank's rows of a LIBSVM file.
struct LibsvmRows {
  SparseRows features; ///< with indices from 0
  SparseRows labels;   ///< of which only the offsets and the values mean something
  int first_index = 1;
  bool has_index_0 = false; ///< on any rank
  bool has_lists = false;   ///< likewise: whether a row has several labels
};

/// On this rank alone.
bool is_libsvm(const TextFile& file);

/// Whether a row may have any number of labels, as in `0,3`.
enum class LabelLists : std::uint8_t { never, if_any_has_several, always };

/// Without a `first_index`, that is 0 if it occurs. Collective.
LibsvmRows read_libsvm(const Communicator& comm, const TextFile& file,
                       std::optional<int> first_index, LabelLists lists);

} // namespace talus::io
