#pragma once

#include <talus/mlp/model.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

namespace talus::app {

/// The RMSE and R² of the first outputs of a regression.
inline std::string fit_text(const mlp::Metrics& metrics) {
  const std::size_t shown = std::min<std::size_t>(metrics.rmse.size(), 8);
  return fmt::format("RMSE {0:#.5g}{2}  R² {1:.4f}{2}",
                     fmt::join(std::span(metrics.rmse).first(shown), ", "),
                     fmt::join(std::span(metrics.r2).first(shown), ", "),
                     shown < metrics.rmse.size() ? ", ..." : "");
}

} // namespace talus::app
