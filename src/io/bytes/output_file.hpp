#pragma once

#include "io/bytes/temporary.hpp"

#include <vector>

// Outputs that appear whole or not at all. One rank holds each, and its failures are that rank's.
namespace talus::io {

/// A file that is written under a temporary name, and takes the place of `path` on `commit`.
/// A stream is written directly.
class OutputFile {
public:
  /// It has the permissions of the file that it replaces, or else of any at `kin`.
  explicit OutputFile(const std::string& path, const std::string& kin = {});

  const Descriptor& descriptor() const { return temporary_ ? temporary_->descriptor() : stream_; }
  bool is_stream() const { return !temporary_; }
  /// Not for a stream.
  const std::filesystem::path& temporary_path() const { return temporary_->path(); }
  void commit();

private:
  friend class OutputSet;

  std::filesystem::path target_;
  std::unique_ptr<Temporary> temporary_;
  Descriptor stream_;
};

/// Files that belong together, so that old ones must never stand beside new ones.
class OutputSet {
public:
  /// Takes a file that is complete.
  void add(OutputFile file);

  /// Puts all in place, or else leaves the old ones. After a kill, some may be missing.
  void commit();
  /// The same for files that can tell whether they belong together. The last is never missing.
  void commit_keeping_last();

private:
  /// The old files of the first `vacated` leave before any new one arrives.
  void move_all(std::size_t vacated);

  std::vector<OutputFile> files_;
};

/// Where a writer puts its file: at `path` at once, or when its `set` is committed.
struct Destination {
  Destination(std::string path, OutputSet* set = nullptr, std::string kin = {})
      : path(std::move(path)), set(set), kin(std::move(kin)) {}

  void deliver(OutputFile file) const {
    set != nullptr ? set->add(std::move(file)) : file.commit();
  }

  std::string path;
  OutputSet* set;
  std::string kin; ///< as for an OutputFile
};

/// A folder under a temporary name, which takes the place of an absent or empty one on `commit`.
class OutputFolder {
public:
  explicit OutputFolder(const std::string& path);

  std::filesystem::path temporary_path() const { return temporary_->folder_path(); }
  void commit();

private:
  std::filesystem::path target_;
  std::unique_ptr<Temporary> temporary_;
};

/// Makes the folder and its parents, unless they exist. Messages speak of `shown_name`.
void make_folder(const std::filesystem::path& path, const std::string& shown_name);

/// Refuses a name for data or results that promises a format which Talus does not write.
void require_honest_name(const std::string& path);

void require_no_stream(const std::string& path);

/// Throws unless a regular file can be put at `path`. Leaves nothing behind.
void require_replaceable(const std::string& path);

} // namespace talus::io
