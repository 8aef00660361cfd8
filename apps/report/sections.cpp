#include "report/sections.hpp"

#include "bench/median.hpp"
#include "report/svg.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace talus::app {
namespace {

constexpr double page_width = 1060;

std::string value_text(const Json& value) {
  if (value.is_number_float())
    return fmt::format("{:.6g}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// The members of `event`, but for its kind.
std::string listed(const Json& event) {
  std::string text;
  for (const auto& member : event.items()) {
    const Json& value = member.value();
    if (value.is_null() || member.key() == "event" || member.key() == "version" ||
        member.key() == "assessment")
      continue;
    std::string shown;
    for (const Json& element : value.is_array() ? value : Json::array({value}))
      shown += (shown.empty() ? "" : ", ") + value_text(element);
    text += fmt::format("<span>{} <b>{}</b></span> ", escaped(member.key()), escaped(shown));
  }
  return text;
}

/// The set that early stopping goes by.
const char* deciding_set(const RunLog::Step& step) {
  return step.value("validation_loss") || step.value("validation_ndcg") ? "validation" : "test";
}

std::vector<Curve> curves_of(const std::vector<RunLog>& logs, const std::string& measure,
                             bool by_time) {
  std::vector<Curve> curves;
  for (std::size_t run = 0; run < logs.size(); ++run)
    for (const std::string set : {"train", "validation", "test"}) {
      const RunLog::Step& last = logs[run].steps.back();
      Curve curve{logs.size() > 1 ? logs[run].name + ", " + set : set,
                  colour_of(set == "validation" ? run + logs.size() : run),
                  set == "train",
                  {}};
      const auto kept = RunLog::Step{0, 0, logs[run].done}.value("kept");
      for (const RunLog::Step& step : logs[run].steps)
        if (const auto value = step.value(fmt::format("{}_{}", set, measure))) {
          curve.points.emplace_back(by_time ? step.end_seconds : step.number, *value);
          if (set == deciding_set(last) && step.number == kept && &step != &last)
            curve.kept = curve.points.back();
        }
      if (!curve.points.empty())
        curves.push_back(std::move(curve));
    }
  return curves;
}

/// One worker's replies in some iterations.
struct Replies {
  std::vector<double> seconds;
  std::size_t missed = 0;

  Replies(std::span<const RunLog::Step> steps, std::size_t worker) {
    for (const RunLog::Step& step : steps) {
      const auto all = step.event.find("reply_seconds");
      if (all != step.event.end() && all->is_array() && worker < all->size() &&
          (*all)[worker].is_number())
        seconds.push_back((*all)[worker]);
      else
        ++missed;
    }
  }

  std::string text() const {
    return fmt::format("missed {} of {}{}", missed, missed + seconds.size(),
                       seconds.empty() ? ""
                                       : fmt::format(", median {:.3g} ms", median(seconds) * 1e3));
  }
};

std::string reply_timeline(const RunLog& log, std::size_t workers) {
  constexpr double left = 70;
  constexpr double right = page_width - 230;
  constexpr double lane = 18;
  constexpr std::int64_t most_bars = 20'000;
  const auto count = std::ssize(log.steps);
  const auto columns = static_cast<int>(std::min(
      count, std::clamp<std::int64_t>(most_bars / static_cast<std::int64_t>(workers), 1, 200)));
  const double bottom = lane * static_cast<double>(workers);
  const Scale across(0, log.steps.back().end_seconds, left, right);
  std::string shapes = across.draw_across("seconds of training", 0, bottom);
  for (std::size_t worker = 0; worker < workers; ++worker) {
    const double y = lane * static_cast<double>(worker);
    shapes += label(left - 6, y + 13, "end", fmt::format("rank {}", worker + 1)) +
              label(right + 8, y + 13, "start", Replies(log.steps, worker).text());
    for (int column = 0; column < columns; ++column) {
      const std::size_t first = count * column / columns;
      const auto steps =
          std::span(log.steps).subspan(first, count * (column + 1) / columns - first);
      const double begin = first > 0 ? log.steps[first - 1].end_seconds : 0;
      const double width = 0.92 * (across(steps.back().end_seconds) - across(begin));
      const Replies replies(steps, worker);
      const std::string hint =
          fmt::format("from iteration {}: {}", steps.front().number, replies.text());
      const double missed =
          width * static_cast<double>(replies.missed) / static_cast<double>(steps.size());
      const double answering =
          across(std::reduce(replies.seconds.begin(), replies.seconds.end())) - across(0);
      if (replies.missed > 0)
        shapes += rectangle(across(begin), y + 2, missed, lane - 4, colour_of(1), hint);
      if (!replies.seconds.empty())
        shapes += rectangle(across(begin) + missed, y + 2,
                            std::max(0.4, std::min(answering, width - missed)), lane - 4,
                            colour_of(0), hint);
    }
  }
  return figure(log.name, page_width, bottom + 42, shapes,
                legend_item(colour_of(0), "from the request to the reply") +
                    legend_item(colour_of(1), "the round ended without this worker"));
}

} // namespace

std::string summary_table(const std::vector<RunLog>& logs) {
  std::string rows;
  for (std::size_t run = 0; run < logs.size(); ++run)
    rows += fmt::format("<tr><td>{}<td>{}<td>{}\n", legend_item(colour_of(run), logs[run].name),
                        listed(logs[run].start),
                        logs[run].done.empty() ? "has not ended" : listed(logs[run].done));
  return "<table><tr><th>Log<th>Settings<th>Result\n" + rows + "</table>\n";
}

std::string learning_curves(const std::vector<RunLog>& logs) {
  using Measure = std::pair<const char*, std::string>;
  std::set<std::string> units;
  for (const RunLog& log : logs)
    units.insert(log.unit);
  const std::string unit = units.size() == 1 ? *units.begin() : "epoch or iteration";
  std::string html;
  for (const auto& [measure, title] :
       {Measure{"loss", "Loss"}, Measure{"rmse", "RMSE"}, Measure{"accuracy", "Accuracy"},
        Measure{"auc", "AUC"}, Measure{"ndcg", "NDCG"}})
    if (const auto curves = curves_of(logs, measure, false); !curves.empty())
      html += line_chart(fmt::format("{} by {}", title, unit), unit, true, curves) +
              line_chart(title + " by time", "seconds of training", false,
                         curves_of(logs, measure, true));
  return html;
}

std::string time_shares(const std::vector<RunLog>& logs) {
  constexpr std::array keys{"compute_seconds", "comm_seconds", "wait_seconds", ""};
  constexpr std::array names{"computing", "communicating", "waiting",
                             "reading, evaluating and saving"};
  constexpr std::array colours{"#0072b2", "#009e73", "#d55e00", "#aaaaaa"};
  constexpr double lane = 44;
  std::vector<std::array<double, keys.size()>> parts(logs.size());
  double longest = 0;
  for (std::size_t run = 0; run < logs.size(); ++run) {
    for (const RunLog::Step& step : logs[run].steps)
      for (std::size_t part = 0; part + 1 < keys.size(); ++part)
        parts[run].at(part) += std::max(0.0, step.value(keys.at(part)).value_or(0));
    const double whole = RunLog::Step{0, 0, logs[run].done}.value("seconds").value_or(0);
    parts[run].back() = std::max(0.0, whole - logs[run].steps.back().end_seconds);
    longest = std::max(longest, std::reduce(parts[run].begin(), parts[run].end()));
  }
  const double bottom = lane * static_cast<double>(logs.size());
  const Scale across(0, longest, 10, page_width - 20);
  std::string shapes = across.draw_across("seconds", 0, bottom);
  for (std::size_t run = 0; run < logs.size(); ++run) {
    const double y = lane * static_cast<double>(run);
    shapes += label(across(0) + 2, y + 14, "start", logs[run].name);
    double begin = 0;
    for (std::size_t part = 0; part < keys.size(); begin += parts[run].at(part++))
      shapes += rectangle(across(begin), y + 20, across(parts[run].at(part)) - across(0), 20,
                          colours.at(part),
                          fmt::format("{}: {:.3g} s", names.at(part), parts[run].at(part)));
  }
  std::string legend;
  for (std::size_t part = 0; part < keys.size(); ++part)
    legend += legend_item(colours.at(part), names.at(part));
  return figure("The average worker; under gradient coding, the coordinator", page_width,
                bottom + 42, shapes, legend);
}

std::string reply_timelines(const std::vector<RunLog>& logs) {
  std::string html;
  for (const RunLog& log : logs)
    if (const std::size_t workers = log.steps.back().event.value("reply_seconds", Json()).size();
        workers > 1)
      html += reply_timeline(log, workers);
  return html;
}

} // namespace talus::app
