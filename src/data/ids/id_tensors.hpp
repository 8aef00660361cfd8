#pragma once

#include "data/ids/ids.hpp"
#include "io/tensors/tensor_file.hpp"

namespace talus::data {

/// Ids in the form that a tensor file keeps: `<side>_id_bytes` holds all names end to end, and
/// `<side>_id_offsets` where each begins, then the total length.
class IdTensors {
public:
  /// Collective.
  IdTensors(const Communicator& comm, const Ids& ids, std::string side);

  /// For `names` that every rank has whole.
  IdTensors(const Communicator& comm, const std::vector<std::string>& names, std::string side);

  /// The parts point into this object.
  void add_to(std::vector<io::TensorPart>& parts, io::Metadata& metadata) const;

private:
  std::string side_;
  std::optional<int> first_number_;
  std::int64_t count_;
  std::int64_t first_index_;
  std::int64_t first_byte_ = 0;
  std::int64_t total_bytes_ = 0;
  std::string bytes_;
  std::vector<std::int64_t> offsets_;
};

/// Reads this rank's share of `count` ids. On this rank alone.
Ids read_ids(const Communicator& comm, const io::TensorFile& file, const std::string& side,
             std::int64_t count);

/// Reads all the names of a list. On this rank alone.
std::vector<std::string> read_names(const io::TensorFile& file, const std::string& side);

} // namespace talus::data
