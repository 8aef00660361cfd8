#include "data/ids/id_tensors.hpp"

#include <algorithm>

namespace talus::data {

using namespace io;

IdTensors::IdTensors(const Communicator& comm, const Ids& ids, std::string side)
    : side_(std::move(side)), first_number_(ids.first_number()), count_(ids.count()),
      first_index_(comm.share(count_).begin) {
  for (const std::string& name : ids.own_names(comm)) {
    offsets_.push_back(std::ssize(bytes_));
    bytes_ += name;
  }
  if (comm.rank() == comm.size() - 1)
    offsets_.push_back(std::ssize(bytes_));
  first_byte_ = comm.sum_before(std::ssize(bytes_));
  total_bytes_ = comm.sum(std::ssize(bytes_));
  for (std::int64_t& offset : offsets_)
    offset += first_byte_;
}

IdTensors::IdTensors(const Communicator& comm, const std::vector<std::string>& names,
                     std::string side)
    : IdTensors(comm,
                Ids::named(std::ssize(names), {names.begin() + comm.share(std::ssize(names)).begin,
                                               names.begin() + comm.share(std::ssize(names)).end}),
                std::move(side)) {}

void IdTensors::add_to(std::vector<TensorPart>& parts, Metadata& metadata) const {
  parts.push_back(tensor_part<char>(side_ + "_id_bytes", {total_bytes_}, first_byte_, bytes_));
  parts.push_back(
      tensor_part<std::int64_t>(side_ + "_id_offsets", {count_ + 1}, first_index_, offsets_));
  if (first_number_)
    metadata[side_ + "s_numbered_from"] = std::to_string(*first_number_);
}

Ids read_ids(const Communicator& comm, const TensorFile& file, const std::string& side,
             std::int64_t count) {
  if (const auto first = file.metadata().find(side + "s_numbered_from");
      first != file.metadata().end())
    return Ids::numbered(count, first->second == "0" ? 0 : 1);

  if (file.info(side + "_id_offsets").elements() != count + 1)
    file.fail_as_damaged("its ids are malformed");
  const Range own = comm.share(count);
  std::vector<std::int64_t> offsets(own.size() + 1);
  file.read(side + "_id_offsets", {count + 1}, own.begin, std::span(offsets));
  const std::int64_t total_bytes = file.info(side + "_id_bytes").elements();
  if (!std::ranges::is_sorted(offsets) || offsets.front() < 0 || offsets.back() > total_bytes)
    file.fail_as_damaged("its ids are malformed");
  std::string bytes(offsets.back() - offsets.front(), '\0');
  file.read(side + "_id_bytes", {total_bytes}, offsets.front(), std::span(bytes));

  std::vector<std::string> names(own.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i] = bytes.substr(offsets[i] - offsets.front(), offsets[i + 1] - offsets[i]);
  return Ids::named(count, std::move(names));
}

std::vector<std::string> read_names(const TensorFile& file, const std::string& side) {
  const Communicator self(MPI_COMM_SELF);
  const std::int64_t count =
      std::max<std::int64_t>(0, file.info(side + "_id_offsets").elements() - 1);
  return read_ids(self, file, side, count).own_names(self);
}

} // namespace talus::data
