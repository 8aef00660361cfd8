#pragma once

#include <optional>
#include <string>
#include <vector>

// Pictures that need no script. Text is escaped here.
namespace talus::app {

std::string escaped(std::string_view text);

/// Colours repeat after eight.
const char* colour_of(std::size_t number);

/// Maps values onto pixels, with a few round ticks.
class Scale {
public:
  Scale(double low, double high, double from_pixel, double to_pixel, bool whole_ticks = false);

  double operator()(double value) const {
    return from_ + (value - low_) / (high_ - low_) * (to_ - from_);
  }

  /// Grid lines from `top` to `bottom`, with their labels and the title below.
  std::string draw_across(const std::string& title, double top, double bottom) const;
  std::string draw_upward(double left, double right) const;

private:
  std::vector<std::pair<double, std::string>> ticks() const;

  double low_;
  double high_;
  double from_;
  double to_;
  bool whole_ticks_;
};

struct Curve {
  std::string name;
  const char* colour;
  bool dashed;
  std::vector<std::pair<double, double>> points;
  std::optional<std::pair<double, double>> kept = std::nullopt; ///< the point of the saved model
};

std::string line_chart(const std::string& title, const std::string& x_title, bool whole_x,
                       const std::vector<Curve>& curves);

/// Plots predicted against true values, on equal scales and with the diagonal.
std::string parity_plot(const std::string& title,
                        const std::vector<std::pair<double, double>>& points, const char* colour,
                        const std::string& legend);

/// `hint` shows under the pointer.
std::string rectangle(double x, double y, double width, double height, const char* colour,
                      const std::string& hint);
std::string label(double x, double y, const char* anchor, std::string_view text);
std::string figure(const std::string& title, double width, double height, const std::string& shapes,
                   const std::string& legend);
std::string legend_item(const char* colour, std::string_view text, bool dashed = false);

} // namespace talus::app
