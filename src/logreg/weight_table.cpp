#include "logreg/model_data.hpp"

#include <numeric>

namespace talus::logreg {

std::vector<std::pair<std::string, std::vector<double>>> Model::weights_by_name() const {
  const Schema& schema = data_->schema;
  const Encoding& encoding = *schema.encoding;
  // Categories are numbered by their hashes, so they are put in the order of the file's columns.
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  std::vector<std::int64_t> order(schema.columns());
  std::iota(order.begin(), order.end(), 0);
  if (encoding.has_categories())
    std::ranges::sort(order, {}, [&](std::int64_t feature) {
      return std::tuple(column_of[feature] < 0, column_of[feature],
                        std::string_view(encoding.features[feature]));
    });
  decltype(weights_by_name()) rows{
      {"(intercept)", {intercepts().data(), intercepts().data() + schema.blocks()}}};
  for (const std::int64_t feature : order) {
    rows.emplace_back().first = encoding.name_of_feature(feature, column_of[feature]);
    for (int k = 0; k < schema.blocks(); ++k)
      rows.back().second.push_back(data_->weights(k * schema.columns() + feature));
  }
  return rows;
}

void Model::write_weights(const std::string& path, TableFormat format) const {
  const int blocks = data_->schema.blocks();
  std::vector<std::string> headings(1 + blocks, "feature");
  for (int k = 0; k < blocks; ++k)
    headings[1 + k] = blocks == 1 ? "weight" : "weight_" + classes()[k];
  decltype(weights_by_name()) rows;
  communicator_of(data_->context).on_root([&] { rows = weights_by_name(); });
  TableWriter table(data_->context, path, format, headings);
  table.append(std::ssize(rows), [&](std::int64_t row, TableWriter::Line& line) {
    line.text(rows[row].first);
    for (const double weight : rows[row].second)
      line.number(weight);
  });
  table.commit();
}

} // namespace talus::logreg
