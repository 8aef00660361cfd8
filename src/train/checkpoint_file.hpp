#pragma once

#include "io/tensors/tensor_file.hpp"
#include "train/stored_options.hpp"

#include <memory>
#include <optional>

namespace talus::train {

struct CheckpointTarget {
  std::string path;
  /// The step of the best state so far, if early stopping keeps one.
  std::optional<int> best_step = std::nullopt;
};

/// Gives the stored options of any earlier version the names and the words of today.
using Upgrade = io::Metadata (*)(io::Metadata);

/// What a run must share with a checkpoint to go on from it.
struct RunIdentity {
  RunIdentity() = default;
  template <class Options>
  RunIdentity(std::string workload, std::string data, const Options& values, Upgrade upgrade)
      : workload(std::move(workload)), data(std::move(data)),
        options(words_of(values, Scope::identity)), settings(words_of(values, Scope::resumed)),
        usual(words_of(Options(), Scope::resumed)), upgrade(upgrade) {
    std::erase_if(settings, [&](const auto& word) { return options.contains(word.first); });
  }

  std::string workload;
  std::string data; ///< a checksum of the training set
  /// A workload takes out those that the run does not use, and adds facts about its data.
  io::Metadata options;
  /// What a resumed run takes over unless it says otherwise, such as the planned epochs.
  io::Metadata settings;
  io::Metadata usual; ///< what a file means if it is older than an option
  Upgrade upgrade = nullptr;
};

/// An option of the runs whose table had a row number or an id, which reading left out.
inline constexpr const char* without_ids_option = "without_ids";

/// A run's position, by name. They are stored to the last bit.
using Counters = std::map<std::string, double>;

/// Follows a checkpoint's name in that of the file with early stopping's best state.
inline constexpr const char* best_suffix = ".best";

/// Throws unless all ranks could write and read a checkpoint at `path`, and no other kind of file
/// is there. Collective.
void require_place_for_checkpoint(const Communicator& comm, const std::string& path);

/// The file is read back and checked before it replaces another. Collective.
void write_checkpoint(const Communicator& comm, const CheckpointTarget& target,
                      const RunIdentity& identity, const Counters& counters,
                      std::vector<io::TensorPart> parts);

/// The options and the settings of the checkpoint that a run would resume, if there is one and it
/// is of this `workload`, or of any if that is empty. It reads only the header. Collective.
std::optional<io::Metadata> resumed_options(const Communicator& comm,
                                            const Checkpointing& checkpointing,
                                            const std::string& workload);

/// The `best_step` that the checkpoint at `path` was written with, if it exists. Collective.
std::optional<int> recorded_best_step(const Communicator& comm, const std::string& path);

class CheckpointFile {
public:
  /// Checks the settings and the place of the file. Null unless the run is to resume,
  /// and there is a file. Refuses one that is damaged, or of another workload. Collective.
  static std::unique_ptr<CheckpointFile>
  open(const Communicator& comm, const Checkpointing& checkpointing, const std::string& workload);

  /// The file with this `suffix`, which must be of the same run, or null. Collective.
  static std::unique_ptr<CheckpointFile> find(const Communicator& comm,
                                              const Checkpointing& checkpointing,
                                              const std::string& suffix,
                                              const RunIdentity& identity);

  // The rest throws alike on all ranks, but for reads of the tensors.

  void require_identity(const RunIdentity& identity) const;
  /// Throws unless the steps in the counter `name` are at most `planned`.
  int steps_done(const std::string& name, int planned) const;
  double counter(const std::string& name) const;
  /// For one that not every checkpoint has.
  double counter(const std::string& name, double otherwise) const;
  const io::TensorFile& tensors() const { return file_; }

private:
  CheckpointFile(const Communicator& comm, const std::string& path);
  std::string text_at(const std::string& key) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  io::TensorFile file_;
};

/// A part of a one-dimensional tensor that is the ranks' `values` in rank order, for checksums of
/// data. Collective.
template <class T>
io::TensorPart concatenated_part(const Communicator& comm, std::string name, const T* values,
                                 std::size_t count) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  return {{std::move(name), sizeof(T) == 4 ? "F32" : "F64", {}},
          comm.sum_before(static_cast<std::int64_t>(count)),
          std::as_bytes(std::span(values, count))};
}

} // namespace talus::train
