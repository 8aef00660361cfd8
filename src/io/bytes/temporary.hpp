#pragma once

#include "core/files/file.hpp"

#include <memory>

namespace talus::io {

/// A hidden file beside an output, its `target`, which goes when this does. It is locked meanwhile,
/// so that others can tell it from one that a killed process has left.
class Temporary {
public:
  /// Makes an empty one with a name of its own, and removes the abandoned ones in that folder.
  /// Messages speak of `shown_name`.
  static std::unique_ptr<Temporary> make(const std::filesystem::path& target,
                                         const std::string& shown_name);

  /// Takes the one at `lock_path(target)`. Null if another holds it.
  static std::unique_ptr<Temporary> try_lock(const std::filesystem::path& target,
                                             const std::string& shown_name);
  static std::filesystem::path lock_path(const std::filesystem::path& target);

  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const Descriptor& descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }
  /// A free name for a folder that is to go with the file. Not all file systems can lock folders.
  std::filesystem::path folder_path() const;

private:
  Temporary(std::filesystem::path path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  std::filesystem::path path_;
  Descriptor descriptor_;
};

} // namespace talus::io
