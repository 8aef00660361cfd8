#include "logreg/model_data.hpp"

#include <numeric>

namespace talus::logreg {

void Model::write_weights(const std::string& path, TableFormat format) const {
  const Schema& schema = data_->schema;
  const Encoding& encoding = *schema.encoding;
  std::vector<std::string> headings{"feature"};
  headings.reserve(1 + schema.blocks());
  for (int k = 0; k < schema.blocks(); ++k)
    headings.push_back(schema.blocks() == 1 ? "weight" : "weight_" + schema.classes[k]);

  // Categories are numbered by their hashes, so they are put in the order of the file's columns.
  const std::vector<std::int64_t> column_of = encoding.columns_of_features();
  std::vector<std::int64_t> order(communicator_of(data_->context).is_root() ? schema.columns() : 0);
  std::iota(order.begin(), order.end(), 0);
  if (encoding.has_categories())
    std::ranges::sort(order, {}, [&](std::int64_t feature) {
      return std::tuple(column_of[feature] < 0, column_of[feature],
                        std::string_view(encoding.features[feature]));
    });

  TableWriter table(data_->context, path, format, headings);
  table.append(communicator_of(data_->context).is_root() ? 1 : 0,
               [&](std::int64_t, TableWriter::Line& line) {
                 line.text("(intercept)");
                 for (int k = 0; k < schema.blocks(); ++k)
                   line.number(data_->intercepts(k));
               });
  table.append(std::ssize(order), [&](std::int64_t place, TableWriter::Line& line) {
    const std::int64_t feature = order[place];
    line.text(encoding.name_of_feature(feature, column_of[feature]));
    for (int k = 0; k < schema.blocks(); ++k)
      line.number(data_->weights(k * schema.columns() + feature));
  });
  table.commit();
}

} // namespace talus::logreg
