#include "io/tensors/encoding_tensors.hpp"

#include <algorithm>

namespace talus::io {
namespace {

bool is_coherent(const Encoding& encoding) {
  if (encoding.roles.empty())
    return encoding.names.empty() && encoding.features.empty();
  return encoding.roles.find_first_not_of(
             {Encoding::label, Encoding::number, Encoding::category}) == std::string::npos &&
         std::ranges::count(encoding.roles, Encoding::label) == 1 &&
         (encoding.names.empty() || encoding.names.size() == encoding.roles.size()) &&
         encoding.width == (encoding.has_categories() ? std::ssize(encoding.features)
                                                      : std::ssize(encoding.roles) - 1);
}

} // namespace

EncodingTensors::EncodingTensors(const Communicator& comm, const Encoding& encoding)
    : roles_(encoding.roles), writes_roles_(comm.is_root()),
      settings_{{"interactions", std::to_string(encoding.interactions)}},
      columns_(comm, encoding.names, "column"), features_(comm, encoding.features, "feature") {
  if (encoding.first_index)
    settings_["first_index"] = std::to_string(*encoding.first_index);
}

void EncodingTensors::add_to(std::vector<TensorPart>& parts, Metadata& metadata) const {
  parts.push_back(tensor_part<char>("column_roles", {std::ssize(roles_)}, 0,
                                    std::span(roles_).first(writes_roles_ ? roles_.size() : 0)));
  metadata.insert(settings_.begin(), settings_.end());
  columns_.add_to(parts, metadata);
  features_.add_to(parts, metadata);
}

Encoding read_encoding(const TensorFile& file, std::int64_t width) {
  Metadata metadata = file.metadata();
  Encoding encoding{width, std::string(file.info("column_roles").elements(), ' '),
                    read_names(file, "column"), metadata["interactions"] == "2" ? 2 : 1,
                    read_names(file, "feature")};
  if (metadata.contains("first_index"))
    encoding.first_index = metadata["first_index"] == "0" ? 0 : 1;
  file.read("column_roles", {std::ssize(encoding.roles)}, 0, std::span(encoding.roles));
  if (!is_coherent(encoding))
    file.fail_as_damaged("its columns do not fit its features");
  return encoding;
}

} // namespace talus::io
