#include "report/svg.hpp"

#include "cli/json.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace talus::app {
namespace {

/// Keeps the lowest and the highest of each stretch, so that no spike is lost.
std::vector<std::pair<double, double>>
thinned(const std::vector<std::pair<double, double>>& points) {
  const std::ptrdiff_t stretch = std::ssize(points) / 500;
  if (stretch < 3)
    return points;
  std::vector<std::pair<double, double>> kept{points.front()};
  for (auto first = points.begin(); first != points.end();) {
    const auto end = first + std::min(stretch, points.end() - first);
    const auto [low, high] =
        std::minmax_element(first, end, [](auto a, auto b) { return a.second < b.second; });
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
    first = end;
  }
  kept.push_back(points.back());
  return kept;
}

} // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : Json::parse(json_line(text)).get<std::string>()) // as UTF-8
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos)
      result += fmt::format("&#{};", int{c});
    else
      result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  return result;
}

const char* colour_of(std::size_t number) {
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#777777", "#b5a800"};
  return colours.at(number % colours.size());
}

Scale::Scale(double low, double high, double from_pixel, double to_pixel, bool whole_ticks)
    : low_(low), high_(high), from_(from_pixel), to_(to_pixel), whole_ticks_(whole_ticks) {
  if (high - low > 1e-9 * std::abs(high) + 1e-300)
    return;
  const double margin = std::abs(high) > 1e-300 ? std::abs(high) / 10 : 1;
  low_ -= margin;
  high_ += margin;
}

std::vector<std::pair<double, std::string>> Scale::ticks() const {
  const double rough = std::max((high_ - low_) / 6, whole_ticks_ ? 1.0 : 0.0);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1})
    step = factor * power >= rough ? factor * power : step;
  std::vector<std::pair<double, std::string>> result;
  for (auto n = std::llround(std::ceil(low_ / step)); static_cast<double>(n) * step <= high_; ++n)
    result.emplace_back((*this)(static_cast<double>(n) * step),
                        fmt::format("{:.11g}", static_cast<double>(n) * step));
  return result;
}

std::string Scale::draw_across(const std::string& title, double top, double bottom) const {
  std::string shapes = label((from_ + to_) / 2, bottom + 34, "middle", title);
  for (const auto& [x, text] : ticks())
    shapes += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x, top, bottom) +
              label(x, bottom + 16, "middle", text);
  return shapes;
}

std::string Scale::draw_upward(double left, double right) const {
  std::string shapes;
  for (const auto& [y, text] : ticks())
    shapes += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", left, y, right) +
              label(left - 6, y + 4, "end", text);
  return shapes;
}

std::string line_chart(const std::string& title, const std::string& x_title, bool whole_x,
                       const std::vector<Curve>& curves) {
  constexpr double left = 70;
  constexpr double right = 500;
  constexpr double top = 10;
  constexpr double bottom = 240;
  double last = 0;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Curve& curve : curves)
    for (const auto& [x, y] : curve.points) {
      last = std::max(last, x);
      low = std::min(low, y);
      high = std::max(high, y);
    }
  const Scale across(0, last, left, right, whole_x);
  const Scale upward(low - (high - low) / 25, high + (high - low) / 25, bottom, top);
  std::string shapes = across.draw_across(x_title, top, bottom) + upward.draw_upward(left, right);
  std::string legend;
  for (const Curve& curve : curves) {
    std::string points;
    for (const auto& [x, y] : thinned(curve.points))
      points += fmt::format("{:.1f},{:.1f} ", across(x), upward(y));
    const auto [x, y] = curve.points.back();
    shapes += fmt::format(
        R"(<g stroke="{0}"><title>{1}: {2:.6g} at the end</title><polyline {3}points="{4}"/><circle cx="{5:.1f}" cy="{6:.1f}" r="2" fill="{0}"/></g>)",
        curve.colour, escaped(curve.name), y, curve.dashed ? R"(stroke-dasharray="5 4" )" : "",
        points, across(x), upward(y));
    if (const auto& kept = curve.kept)
      shapes +=
          fmt::format(
              R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="none" stroke-width="2" stroke="{}"/>)",
              across(kept->first), upward(kept->second), curve.colour) +
          label(across(kept->first),
                upward(kept->second) + (upward(kept->second) < top + 30 ? 20 : -10), "middle",
                "kept");
    legend += legend_item(curve.colour, curve.name, curve.dashed);
  }
  return figure(title, right + 20, bottom + 42, shapes, legend);
}

std::string parity_plot(const std::string& title,
                        const std::vector<std::pair<double, double>>& points, const char* colour,
                        const std::string& legend) {
  constexpr double left = 90;
  constexpr double side = 400;
  constexpr double top = 10;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const auto& [x, y] : points) {
    low = std::min({low, x, y});
    high = std::max({high, x, y});
  }
  const double margin = (high - low) / 25;
  const Scale across(low - margin, high + margin, left, left + side);
  const Scale upward(low - margin, high + margin, top + side, top);
  std::string shapes =
      across.draw_across("true", top, top + side) + upward.draw_upward(left, left + side) +
      fmt::format(
          R"svg(<g transform="rotate(-90)">{}</g><path stroke="#888" d="M{} {}l{} -{}"/><g fill="{}" fill-opacity=".5">)svg",
          label(-top - side / 2, 12, "middle", "predicted"), left, top + side, side, side, colour);
  for (const auto& [x, y] : points)
    shapes += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"/>)", across(x), upward(y));
  return figure(title, left + side + 30, top + side + 42, shapes + "</g>", legend);
}

std::string rectangle(double x, double y, double width, double height, const char* colour,
                      const std::string& hint) {
  return fmt::format(
      R"(<rect x="{:.2f}" y="{:.1f}" width="{:.2f}" height="{:.1f}" fill="{}"><title>{}</title></rect>)",
      x, y, std::max(0.0, width), height, colour, escaped(hint));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string figure(const std::string& title, double width, double height, const std::string& shapes,
                   const std::string& legend) {
  return fmt::format(
      R"(<figure style="width:{1}px"><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}</svg><p>{4}</p></figure>)"
      "\n",
      escaped(title), width, height, shapes, legend);
}

std::string legend_item(const char* colour, std::string_view text, bool dashed) {
  return fmt::format(R"(<span><i style="border-top:3px {} {}"></i>{}</span> )",
                     dashed ? "dotted" : "solid", colour, escaped(text));
}

} // namespace talus::app
