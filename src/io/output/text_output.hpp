#pragma once

#include "comm/communicator.hpp"
#include "io/bytes/output_file.hpp"

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace talus::io {

/// An OutputFile of text that all ranks contribute to. They format their parts side by side. On a
/// parallel file system they write them so too; elsewhere rank 0 does, a chunk at a time.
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
  /// False if the file or the sizes do not suit that.
  bool write_side_by_side(const std::deque<std::string>& chunks, bool is_whole);

  const Communicator& comm_;
  Destination destination_;
  std::unique_ptr<OutputFile> file_; // on rank 0
  std::int64_t size_ = 0;            // likewise
  std::exception_ptr failure_;
};

} // namespace talus::io
