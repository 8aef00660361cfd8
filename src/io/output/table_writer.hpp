#pragma once

#include "io/output/text_output.hpp"

#include <talus/io/results.hpp>

struct talus::TableWriter::Output {
  Output(const Context& context, const io::Destination& destination)
      : context(context), text(communicator_of(context), destination) {}

  Context context;
  io::TextOutput text;
};

namespace talus::io {

/// `field` for CSV: quoted if a reader would otherwise change it, and with an apostrophe before
/// it if a spreadsheet would take it for a formula.
std::string csv_text(std::string_view field);

/// Bytes that are not UTF-8 are replaced.
std::string json_text(std::string_view text);

} // namespace talus::io
