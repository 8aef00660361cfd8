#pragma once

#include "io/text/text_file.hpp"

#include <talus/io/dataset.hpp>
#include <talus/io/ratings.hpp>

// The readers, for text that is open already: a pipe can be looked at only once. Collective.
namespace talus::io {

Ratings read_text_ratings(const Communicator& comm, const TextFile& file,
                          const ReadOptions& options);
Dataset read_text_dataset(const Communicator& comm, const TextFile& file,
                          const DatasetOptions& options);

} // namespace talus::io
