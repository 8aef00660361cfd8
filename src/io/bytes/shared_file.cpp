#include "io/bytes/shared_file.hpp"

#include "comm/transfer.hpp"
#include "core/files/paths.hpp"
#include "core/util/hash.hpp"
#include "machine/host.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/vfs.h>

#include <exception>

namespace talus::io {
namespace {

/// Tells files apart by their size and their two ends, which is quick however large they are.
std::string fingerprint(const Descriptor& file) {
  constexpr std::int64_t end_bytes = 1 << 12;
  const std::string head = file.head(end_bytes);
  std::string tail = head;
  file.read_at(file.size() - std::ssize(tail), std::as_writable_bytes(std::span(tail)));
  return fmt::format("{} bytes, hash {:016x}", file.size(), hash_text(head + tail));
}

bool is_on_parallel_file_system(const std::string& path) {
  constexpr std::uint32_t lustre = 0x0bd00bd0;
  constexpr std::uint32_t gpfs = 0x47504653;
  refresh(path);
  struct statfs system = {};
  return statfs(path.c_str(), &system) == 0 && (system.f_type == lustre || system.f_type == gpfs);
}

void write_and_flush(const Descriptor& file, const std::vector<FileExtent>& extents) {
  for (const auto& [offset, bytes] : extents)
    file.write_at(offset, bytes);
  file.flush();
}

/// Announces a chunk. One of no length ends a rank's turn.
struct ChunkHeader {
  std::int64_t offset = 0;
  std::size_t length = 0;
};

constexpr std::size_t longest_chunk = std::size_t{1} << 21;

void send_to_root(const Communicator& comm, const std::vector<FileExtent>& extents) {
  comm::Transfers transfers(comm);
  const auto send = [&](std::int64_t offset, std::span<const std::byte> chunk) {
    const ChunkHeader header{offset, chunk.size()};
    transfers.send(std::as_bytes(std::span(&header, 1)), 0, comm::Tag::file_chunk);
    transfers.send(chunk, 0, comm::Tag::file_chunk);
    transfers.wait();
  };
  for (const auto& [offset, bytes] : extents)
    for (std::size_t at = 0; at < bytes.size(); at += longest_chunk)
      send(offset + static_cast<std::int64_t>(at),
           bytes.subspan(at, std::min(longest_chunk, bytes.size() - at)));
  send(0, {});
}

/// The next chunk of `peer`, in `buffer`.
FileExtent receive_chunk(const Communicator& comm, int peer, std::vector<std::byte>& buffer) {
  comm::Transfers transfers(comm);
  ChunkHeader header;
  transfers.receive(std::as_writable_bytes(std::span(&header, 1)), peer, comm::Tag::file_chunk);
  transfers.wait();
  buffer.resize(header.length);
  transfers.receive(buffer, peer, comm::Tag::file_chunk);
  transfers.wait();
  return {header.offset, buffer};
}

} // namespace

bool all_may_write(const Communicator& comm, const std::string& path) {
  return comm.sum(is_on_parallel_file_system(path) ? 1 : 0) == comm.size();
}

bool root_finds(const Communicator& comm, const std::string& path) {
  return comm.sum(comm.is_root() && is_present(path) ? 1 : 0) > 0;
}

Descriptor open_on_all_ranks(const Communicator& comm, const std::string& path,
                             const std::string& shown_name) {
  Descriptor file;
  std::string contents;
  comm.agree([&] {
    if (!comm.is_root() && !is_present(path)) // a failure of rank 0's comes first
      throw Error(fmt::format("{}: rank {} on {} does not see the file that rank 0 sees; use a "
                              "folder that all nodes share",
                              shown_name, comm.rank(), machine::host_name()));
    file = open_input(path, shown_name);
    if (comm.size() > 1)
      contents = fingerprint(file);
  });
  comm.require_same("the contents of " + shown_name, contents);
  return file;
}

SharedOutput::SharedOutput(const Communicator& comm, Destination destination)
    : comm_(comm), destination_(std::move(destination)) {
  comm.on_root([&] {
    require_no_stream(destination_.path);
    file_ = std::make_unique<OutputFile>(destination_.path, destination_.kin);
    temporary_path_ = file_->temporary_path();
  });
  comm.broadcast(temporary_path_);
}

// Not with MPI-IO: Open MPI 4.1's returns success on a full disk, and overruns a buffer on paths of
// more than 250 bytes.
void SharedOutput::write(const std::vector<FileExtent>& extents) const {
  if (!all_may_write(comm_, temporary_path_))
    write_through_root(extents);
  else
    comm_.agree([&] {
      write_and_flush(Descriptor(temporary_path_, O_WRONLY, destination_.path), extents);
    });
}

void SharedOutput::write_through_root(const std::vector<FileExtent>& extents) const {
  if (!comm_.is_root())
    send_to_root(comm_, extents);
  std::exception_ptr failure;
  std::vector<std::byte> buffer;
  for (int peer = 1; comm_.is_root() && peer < comm_.size();) {
    const auto [offset, bytes] = receive_chunk(comm_, peer, buffer);
    peer += bytes.empty() ? 1 : 0;
    try {
      if (!failure)
        file_->descriptor().write_at(offset, bytes);
    } catch (const Error&) {
      failure = std::current_exception(); // the other ranks are still sending
    }
  }
  comm_.on_root([&] {
    if (failure)
      std::rethrow_exception(failure);
    write_and_flush(file_->descriptor(), extents);
  });
}

Descriptor SharedOutput::read_back() const {
  Descriptor file = open_on_all_ranks(comm_, temporary_path_, destination_.path);
  file.drop_cached_pages();
  comm_.barrier(); // or one rank would drop what another has just read
  return file;
}

void SharedOutput::commit() {
  comm_.on_root([&] { destination_.deliver(std::move(*file_)); });
}

} // namespace talus::io
