#pragma once

#include "comm/communicator.hpp"
#include "io/bytes/output_file.hpp"

// One file for all ranks. Everything here is collective.
namespace talus::io {

/// Whether rank 0 finds something at `path`.
bool root_finds(const Communicator& comm, const std::string& path);

/// Whether the file is on Lustre or GPFS, which let nodes write different bytes of it at once.
bool all_may_write(const Communicator& comm, const std::string& path);

/// Opens `path` for reading. Throws unless every rank finds the same file there, or a copy of it.
Descriptor open_on_all_ranks(const Communicator& comm, const std::string& path,
                             const std::string& shown_name);

/// Bytes, and their place in a file.
struct FileExtent {
  std::int64_t offset = 0;
  std::span<const std::byte> bytes;
};

/// An OutputFile of which each rank has some parts.
///
/// Only Lustre and GPFS promise that nodes can write different bytes of one file at once, so only
/// there does each rank write its own. Elsewhere they pass through rank 0, a chunk at a time: an
/// NFS client writes whole pages back, over what other nodes have put in them.
class SharedOutput {
public:
  SharedOutput(const Communicator& comm, Destination destination);

  /// No two ranks' extents may overlap. They are on the disk afterwards.
  void write(const std::vector<FileExtent>& extents) const;

  /// Opens what has been written, as the disk or the server has it.
  Descriptor read_back() const;

  void commit();

private:
  void write_through_root(const std::vector<FileExtent>& extents) const;

  const Communicator& comm_;
  Destination destination_;
  std::unique_ptr<OutputFile> file_; // on rank 0
  std::string temporary_path_;
};

} // namespace talus::io
