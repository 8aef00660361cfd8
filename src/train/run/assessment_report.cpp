#include "train/run/assessment_report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace talus::train {
namespace {

using Cells = std::vector<std::vector<std::string>>;

/// The first column is aligned left, and the others right.
std::string aligned(const Cells& rows) {
  const auto length = [](const std::string& text) { // in characters of UTF-8
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  };
  std::vector<std::ptrdiff_t> widths(rows.front().size());
  for (const auto& row : rows)
    for (std::size_t k = 0; k < row.size(); ++k)
      widths[k] = std::max(widths[k], length(row[k]));
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("\n  {:<{}}", row[0], widths[0]);
    for (std::size_t k = 1; k < row.size(); ++k)
      text += fmt::format("  {:>{}}", row[k], widths[k]);
  }
  return text;
}

constexpr std::size_t most_lines = 30;

std::string left_out(std::size_t count) {
  return count > most_lines
             ? fmt::format("\n  and {} more, which `.log` records", count - most_lines)
             : "";
}

std::string class_table(const std::vector<ClassScore>& classes) {
  Cells rows{{"class", "rows", "precision", "recall", "F1"}};
  for (std::size_t k = 0; k < std::min(classes.size(), most_lines); ++k)
    rows.push_back({classes[k].name, std::to_string(classes[k].rows),
                    fmt::format("{:.4f}", classes[k].precision()),
                    fmt::format("{:.4f}", classes[k].recall()),
                    fmt::format("{:.4f}", classes[k].f1())});
  return aligned(rows) + left_out(classes.size());
}

std::string confusion_table(const Assessment& assessment) {
  constexpr std::size_t most_columns = 12;
  if (assessment.confusion.empty() || assessment.confusion.size() > most_columns)
    return "";
  Cells rows{{""}};
  for (std::size_t k = 0; k < assessment.classes.size(); ++k) {
    rows[0].push_back(assessment.classes[k].name);
    rows.push_back({assessment.classes[k].name});
    for (const std::int64_t count : assessment.confusion[k])
      rows.back().push_back(std::to_string(count));
  }
  return "\nconfusion matrix, with a line for each true class and a column for each predicted "
         "one:" +
         aligned(rows);
}

std::string output_table(const std::vector<OutputScore>& outputs) {
  Cells rows{{"output", "RMSE", "RMSE of always the mean", "median relative error", "largest"}};
  for (std::size_t k = 0; k < std::min(outputs.size(), most_lines); ++k)
    rows.push_back({outputs[k].name, fmt::format("{:#.5g}", outputs[k].rmse),
                    fmt::format("{:#.5g}", outputs[k].trivial_rmse),
                    fmt::format("{:.3g}%", 100 * outputs[k].median_relative_error),
                    fmt::format("{:.3g}%", 100 * outputs[k].largest_relative_error)});
  return aligned(rows) + left_out(outputs.size());
}

} // namespace

Json to_json(const Assessment& assessment) {
  Json json{{"set", assessment.of_validation ? "validation" : "test"}, {"rows", assessment.rows}};
  if (assessment.trivial_accuracy)
    json["trivial_accuracy"] = *assessment.trivial_accuracy;
  for (const ClassScore& score : assessment.classes)
    json["classes"].push_back({{"name", score.name},
                               {"rows", score.rows},
                               {"precision", score.precision()},
                               {"recall", score.recall()},
                               {"f1", score.f1()}});
  if (!assessment.confusion.empty())
    json["confusion"] = assessment.confusion;
  for (const OutputScore& score : assessment.outputs)
    json["outputs"].push_back({{"name", score.name},
                               {"rmse", score.rmse},
                               {"trivial_rmse", score.trivial_rmse},
                               {"median_relative_error", score.median_relative_error},
                               {"largest_relative_error", score.largest_relative_error},
                               {"examples", score.examples}});
  return json;
}

std::string assessment_text(const Assessment& assessment) {
  const std::string heading = fmt::format("on the {} {} rows:", assessment.rows,
                                          assessment.of_validation ? "validation" : "test");
  if (assessment.classes.empty())
    return heading + output_table(assessment.outputs);
  return heading + class_table(assessment.classes) + confusion_table(assessment) +
         fmt::format("\nthe trivial predictor, which always gives the commonest answer, has "
                     "accuracy {:.4f}",
                     assessment.trivial_accuracy.value_or(0));
}

} // namespace talus::train
