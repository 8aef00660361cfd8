#pragma once

#include "comm/communicator.hpp"
#include "io/bytes/output_file.hpp"

#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace talus::io {

/// An OutputFile of text that all ranks contribute to. Rank 0 writes it, a chunk at a time.
/// Every member is collective.
class TextOutput {
public:
  TextOutput(const Communicator& comm, Destination destination);

  /// Appends rank 0's `text`.
  void append(std::string_view text);

  /// Appends the text of each rank's `count` items, rank after rank. `format(i, text)` adds
  /// item i to `text`.
  void append_items(std::int64_t count,
                    const std::function<void(std::int64_t, std::string&)>& format);

  /// Delivers the file, or throws the first failure of any append.
  void commit();

private:
  const Communicator& comm_;
  Destination destination_;
  std::unique_ptr<OutputFile> file_; // on rank 0
  std::exception_ptr failure_;
};

} // namespace talus::io
