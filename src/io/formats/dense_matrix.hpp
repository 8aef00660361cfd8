#pragma once

#include "io/bytes/output_file.hpp"

#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>

#include <string>

namespace talus::io {

/// Whether a file holds the matrix, or its transpose.
enum class Stored : std::uint8_t { as_is, transposed };

/// Reads a Matrix Market file, and gives each rank an even share of the rows.
MatrixSlice read_dense_matrix(const Context& context, const std::string& path,
                              Stored stored = Stored::as_is);

/// Writes a Matrix Market array, with every digit that reading it back exactly takes.
/// The slices must follow one another in the order of the ranks.
void write_dense_matrix(const Context& context, const Destination& destination,
                        const MatrixSlice& matrix, Stored stored = Stored::as_is);

/// The same as a .npy array of doubles.
void write_npy(const Context& context, const Destination& destination, const MatrixSlice& matrix);

} // namespace talus::io
