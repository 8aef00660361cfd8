#include "report/sections.hpp"
#include "report/svg.hpp"

#include <fmt/format.h>

#include <cmath>

// A log may have been edited, so whatever has another type than expected counts as absent.
namespace talus::app {
namespace {

const Json& member_of(const Json& object, const char* name) {
  static const Json none;
  return object.contains(name) ? object[name] : none;
}

const Json& as_list(const Json& value) {
  static const Json none = Json::array();
  return value.is_array() ? value : none;
}

double as_number(const Json& value) {
  return value.is_number() && std::abs(value.get<double>()) < 1e100 ? value.get<double>() : NAN;
}

double number_in(const Json& object, const char* name) {
  return as_number(member_of(object, name));
}

std::string text_in(const Json& object, const char* name) {
  return member_of(object, name).is_string() ? object[name].get<std::string>() : "";
}

std::string scores_table(const char* caption, const std::string& rows) {
  return fmt::format(R"(<div class="scores"><table><caption>{}</caption>{}</table></div>)"
                     "\n",
                     caption, rows);
}

std::string class_scores(const Json& classes) {
  std::string rows = "<tr><th>Class<th>Rows<th>Precision<th>Recall<th>F1\n";
  for (const Json& score : classes)
    rows += fmt::format("<tr><td>{}<td>{:.0f}<td>{:.4f}<td>{:.4f}<td>{:.4f}\n",
                        escaped(text_in(score, "name")), number_in(score, "rows"),
                        number_in(score, "precision"), number_in(score, "recall"),
                        number_in(score, "f1"));
  return classes.empty() ? "" : scores_table("Each class", rows);
}

/// A cell's colour shows its share of the row.
std::string confusion_matrix(const Json& classes, const Json& confusion) {
  if (confusion.empty() || confusion.size() != classes.size())
    return "";
  std::string rows = "<tr><th>True \\ predicted";
  for (const Json& score : classes)
    rows += "<th>" + escaped(text_in(score, "name"));
  for (std::size_t i = 0; i < classes.size(); ++i) {
    rows += "\n<tr><th>" + escaped(text_in(classes[i], "name"));
    for (std::size_t j = 0; const Json& count : as_list(confusion[i])) {
      const double share = as_number(count) / number_in(classes[i], "rows");
      const int opacity = share > 0 && share <= 1 ? static_cast<int>(160 * std::sqrt(share)) : 0;
      rows += fmt::format(R"(<td style="background:{}{:02x}">{:.0f})", colour_of(i == j++ ? 0 : 1),
                          opacity, as_number(count));
    }
  }
  return scores_table("Confusion matrix", rows);
}

std::string output_scores(const Json& outputs, const char* colour) {
  std::string rows =
      "<tr><th>Output<th>RMSE<th>RMSE of always the mean<th>Median relative error<th>Largest\n";
  std::string plots;
  for (const Json& score : outputs) {
    const auto percentage = [&](const char* key) {
      const double share = number_in(score, key);
      return std::isnan(share) ? std::string() : fmt::format("{:.3g}%", 100 * share);
    };
    rows += fmt::format("<tr><td>{}<td>{:#.5g}<td>{:#.5g}<td>{}<td>{}\n",
                        escaped(text_in(score, "name")), number_in(score, "rmse"),
                        number_in(score, "trivial_rmse"), percentage("median_relative_error"),
                        percentage("largest_relative_error"));
    std::vector<std::pair<double, double>> points;
    for (const Json& pair : as_list(member_of(score, "examples")))
      if (as_list(pair).size() == 2 && std::isfinite(as_number(pair[0]) + as_number(pair[1])))
        points.emplace_back(pair[0], pair[1]);
    if (!points.empty())
      plots += parity_plot(
          "Predicted against true: " + text_in(score, "name"), points, colour,
          fmt::format("{} rows; a perfect model has them all on the diagonal", points.size()));
  }
  return outputs.empty() ? "" : scores_table("Each output", rows) + "<br>" + plots;
}

} // namespace

std::string assessments(const std::vector<RunLog>& logs) {
  std::string html;
  for (std::size_t run = 0; run < logs.size(); ++run) {
    const Json& assessment = member_of(logs[run].done, "assessment");
    if (!assessment.is_object())
      continue;
    const std::string set = text_in(assessment, "set");
    html += fmt::format("<h3>{}, on {:.0f} {} rows</h3>\n", escaped(logs[run].name),
                        number_in(assessment, "rows"), escaped(set));
    if (assessment.contains("trivial_accuracy"))
      html += fmt::format(
          "<p>The accuracy is <b>{:.4f}</b>. The trivial predictor, which always gives the "
          "commonest answer, has <b>{:.4f}</b>.</p>\n",
          number_in(logs[run].done, (set + "_accuracy").c_str()),
          number_in(assessment, "trivial_accuracy"));
    const Json& classes = as_list(member_of(assessment, "classes"));
    html += class_scores(classes) +
            confusion_matrix(classes, as_list(member_of(assessment, "confusion"))) +
            output_scores(as_list(member_of(assessment, "outputs")), colour_of(run));
  }
  return html;
}

} // namespace talus::app
