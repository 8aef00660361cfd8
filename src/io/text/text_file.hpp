#pragma once

#include "core/files/file.hpp"
#include "io/text/text_spool.hpp"

#include <talus/io/text_options.hpp>

#include <optional>

namespace talus::io {

/// The start of a line.
struct TextPosition {
  std::int64_t offset = 0;
  std::int64_t lines_before = 0;
};

/// UTF-8 text from any source that `TextOptions` allows, of which every rank can read the head and
/// its own share. Refuses, by name, what is plainly something else.
class TextFile {
public:
  /// Layouts are told from the lines that begin in so many bytes.
  static constexpr std::int64_t head_bytes = std::int64_t{1} << 22;
  /// How far past the head, or past its share, a rank may read.
  static constexpr std::int64_t overhang = longest_line + (1 << 20);

  /// The text of `more_paths` follows that of `path`. Collective.
  TextFile(const Communicator& comm, const std::string& path, const TextOptions& options = {},
           const std::vector<std::string>& more_paths = {});

  const std::string& path() const { return path_; }
  const TextOptions& options() const { return options_; }
  std::int64_t size() const { return size_; }
  /// None for a plain file.
  std::span<const TextSpool::PlacedPart> parts() const {
    return spool_ ? spool_->parts() : std::span<const TextSpool::PlacedPart>();
  }

  /// After the byte order mark, and the lines that the user skips or Excel's `sep=` line.
  TextPosition start() const { return start_; }

  /// Fills `bytes`, with every CR that no LF follows as an LF. Several threads may read at once.
  void read_at(std::int64_t offset, std::span<char> bytes) const;

  /// The 1-based `line` as "path:number", in the terms of the part file that holds it.
  std::string where(std::int64_t line) const;
  /// Throws an Error about that line.
  [[noreturn]] void fail(std::int64_t line, std::string_view cause) const;

private:
  void take_separator_line();
  void read_raw(std::int64_t offset, std::span<char> bytes) const;

  std::string path_;
  TextOptions options_;
  Descriptor descriptor_; ///< unless there is a spool
  std::optional<TextSpool> spool_;
  std::int64_t size_ = 0;
  TextPosition start_;
};

} // namespace talus::io
