#pragma once

#include "comm/communicator.hpp"
#include "io/bytes/temporary.hpp"

#include <talus/train/checkpoint.hpp>

namespace talus::train {

/// Keeps other jobs from a checkpoint, by a lock that rank 0 holds. The system frees it if that
/// process is killed. Within one process, any number of these may hold the same checkpoint.
class CheckpointLock {
public:
  /// Throws an Error if another job holds `path`. An empty path needs no lock. Collective.
  CheckpointLock(const Communicator& comm, const std::string& path);

private:
  std::shared_ptr<const io::Temporary> file_; // on rank 0
};

/// The lock for a checkpoint that a user's own loop writes. Throws if no file is set. Collective.
CheckpointLock lock_for_writing(const Communicator& comm, const Checkpointing& checkpointing);

} // namespace talus::train
