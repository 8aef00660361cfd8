#pragma once

#include "io/features/encoding.hpp"
#include "io/features/table.hpp"

namespace talus::io {

/// Puts the columns of a later file's labels in the order of training, by their names, and gives
/// training's spelling to the labels that differ from it only in letter case or a final dot.
/// All ranks come to the same result, without communication.
void match_labels(const Encoding& training, Table& table);

} // namespace talus::io
