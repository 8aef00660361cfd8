#pragma once

#include <talus/mf/trainer.hpp>

// Factors in the files of other programs. Each call replaces all of its files, or none.
namespace talus::mf {

enum class ArrayFormat : std::uint8_t { npy, matrix_market };

/// Writes each side's factors as an array, its ids and biases as JSON Lines, and the scaling as
/// JSON. It refuses to overwrite any of `inputs`. Returns notes for the user to see.
std::vector<std::string> export_factors(const Model& model, const std::string& folder,
                                        ArrayFormat format = ArrayFormat::npy,
                                        const std::vector<std::string>& inputs = {});

// AdaPM's two files, whose names follow a `prefix`. W.mma is rows x rank, and H.mma rank x columns.
void read_adapm_factors(const Context& context, const std::string& prefix, Trainer& trainer);
void write_adapm_factors(const Model& model, const std::string& prefix);

} // namespace talus::mf
