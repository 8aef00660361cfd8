#include "data/schema/encoding_tensors.hpp"

#include <algorithm>

namespace talus::data {

using namespace io;

namespace {

bool has_usable_fills(const Encoding& encoding) {
  for (std::size_t column = 0; column < encoding.fills.size(); ++column) {
    const double fill = encoding.fills[column];
    const bool is_feature = !encoding.roles.empty() && encoding.roles[column] == kind_category;
    if (!std::isfinite(fill) ||
        (is_feature && (fill < 0 || fill >= static_cast<double>(encoding.width))))
      return false;
  }
  return true;
}

bool is_coherent(const Encoding& encoding) {
  const std::int64_t columns = encoding.roles.empty() ? encoding.width : std::ssize(encoding.roles);
  if (!encoding.fills.empty() &&
      (std::ssize(encoding.fills) != columns || !has_usable_fills(encoding)))
    return false;
  if (encoding.roles.empty())
    return encoding.names.empty() && encoding.label_order.empty();
  const std::vector<std::int64_t> labels = encoding.label_columns();
  const auto is_label = [&](std::int64_t column) {
    return column >= 0 && column < columns && encoding.roles[column] == kind_label;
  };
  return encoding.roles.find_first_not_of(column_kinds) == std::string::npos &&
         std::ranges::count(encoding.roles, kind_label) == std::ssize(labels) &&
         std::ranges::all_of(labels, is_label) &&
         (encoding.names.empty() || std::ssize(encoding.names) == columns) &&
         encoding.width == (encoding.has_categories() ? std::ssize(encoding.features)
                                                      : columns - std::ssize(labels));
}

/// Leaves `values` empty if the file lacks the tensor.
template <class Values>
void read_if_present(const TensorFile& file, const std::string& name, Values& values) {
  if (!file.has(name))
    return;
  values.resize(file.info(name).elements());
  file.read(name, {std::ssize(values)}, 0, std::span(values));
}

} // namespace

EncodingTensors::EncodingTensors(const Communicator& comm, const Encoding& encoding)
    : roles_(encoding.roles), line_(encoding.line), label_order_(encoding.label_order),
      fills_(encoding.fills), is_root_(comm.is_root()),
      settings_{{"interactions", std::to_string(encoding.interactions)}},
      columns_(comm, encoding.names, "column"),
      features_(comm, encoding.has_categories() ? encoding.features : encoding.folded_names(),
                "feature"),
      outputs_(comm, encoding.outputs, "output") {
  if (encoding.first_index)
    settings_["first_index"] = std::to_string(*encoding.first_index);
  if (encoding.label_lists)
    settings_["label_lists"] = "1";
  if (!encoding.has_first_conventions)
    settings_["conventions"] = "2";
  if (encoding.decimal)
    settings_["decimal"] = encoding.decimal == Decimal::comma ? "comma" : "point";
}

void EncodingTensors::add_to(std::vector<TensorPart>& parts, Metadata& metadata) const {
  const auto add = [&](const char* name, const auto& values) {
    parts.push_back(tensor_part(name, {std::ssize(values)}, 0,
                                std::span(values).first(is_root_ ? values.size() : 0)));
  };
  add("column_roles", roles_);
  add("field_roles", line_);
  add("label_order", label_order_);
  add("column_fills", fills_);
  metadata.insert(settings_.begin(), settings_.end());
  columns_.add_to(parts, metadata);
  features_.add_to(parts, metadata);
  outputs_.add_to(parts, metadata);
}

Encoding read_encoding(const TensorFile& file, std::int64_t width) {
  Metadata metadata = file.metadata();
  Encoding encoding{width, {}, read_names(file, "column"), metadata["interactions"] == "2" ? 2 : 1};
  read_if_present(file, "column_roles", encoding.roles);
  read_if_present(file, "field_roles", encoding.line);
  read_if_present(file, "label_order", encoding.label_order);
  read_if_present(file, "column_fills", encoding.fills);
  if (encoding.has_categories())
    encoding.features = read_names(file, "feature");
  if (file.has("output_id_offsets"))
    encoding.outputs = read_names(file, "output");
  if (metadata.contains("first_index"))
    encoding.first_index = metadata["first_index"] == "0" ? 0 : 1;
  if (metadata.contains("decimal"))
    encoding.decimal = metadata["decimal"] == "comma" ? Decimal::comma : Decimal::point;
  encoding.has_first_conventions = !metadata.contains("conventions");
  encoding.label_lists = metadata.contains("label_lists");
  if (!is_coherent(encoding))
    file.fail_as_damaged("its columns do not fit its features");
  return encoding;
}

} // namespace talus::data
