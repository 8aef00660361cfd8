#include "mlp/training/named_columns.hpp"

#include "data/samples/features.hpp"
#include "data/schema/encoding.hpp"
#include "io/text/fields.hpp"
#include "train/stored_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numbers>

namespace talus::mlp {
namespace {

/// A stored list is one word, with commas.
std::vector<std::string> items_of(const std::vector<std::string>& list) {
  return train::split_words(fmt::to_string(fmt::join(list, ",")), ',');
}

/// Features and outputs, by their names in any letter case, or else as x1 and y1.
struct Columns {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs; ///< empty for classes

  Columns(const Encoding& encoding, std::size_t quantities)
      : inputs(encoding.feature_names()), outputs(encoding.outputs) {
    if (outputs.size() != quantities)
      outputs.clear();
    while (outputs.size() < quantities)
      outputs.push_back(fmt::format("y{}", outputs.size() + 1));
  }
  explicit Columns(const Schema& schema)
      : Columns(*schema.encoding, schema.classes.empty() ? schema.target_width() : 0) {}

  std::optional<int> find(const std::string& name, bool among_outputs) const {
    const std::string folded = io::fold_case(name);
    const auto place_in = [&](const std::vector<std::string>& names) -> std::optional<int> {
      const auto found =
          std::ranges::find(names, folded, [](const auto& own) { return io::fold_case(own); });
      return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
    };
    const std::vector<std::string>& names = among_outputs ? outputs : inputs;
    if (place_in(inputs) || place_in(outputs) || !folded.starts_with(among_outputs ? 'y' : 'x'))
      return place_in(names);
    const std::int64_t number =
        folded.size() == 1 && names.size() == 1 ? 1 : io::to_integer(folded.substr(1)).value_or(0);
    return number >= 1 && number <= std::ssize(names) ? std::optional<int>(number - 1)
                                                      : std::nullopt;
  }

  std::string listed() const {
    const auto some = [](const std::vector<std::string>& names) {
      std::string text;
      for (std::size_t n = 0; n < std::min<std::size_t>(names.size(), 8); ++n)
        text += (n > 0 ? ", " : "") + io::shown(names[n]);
      return text + (names.size() > 8 ? ", ..." : "");
    };
    return "the features are " + some(inputs) +
           (outputs.empty() ? "" : ", and the quantities are " + some(outputs));
  }
};

/// For the features, and then for the outputs: whether `Options::log_scale` names each.
std::array<std::vector<bool>, 2> named_logarithms(const Options& options, const Columns& columns) {
  std::array marks{std::vector<bool>(columns.inputs.size()),
                   std::vector<bool>(columns.outputs.size())};
  for (const std::string& name : items_of(options.log_scale)) {
    if (const auto input = columns.find(name, false))
      marks[0][*input] = true;
    else if (const auto output = columns.find(name, true))
      marks[1][*output] = true;
    else if (io::fold_case(name) != "none")
      throw OptionError(
          fmt::format("`.log_scale` names {}, but {}", io::shown(name), columns.listed()));
  }
  return marks;
}

/// A column from 0 to 1 has tiny values too, but they are rare. So its mean is close to its
/// geometric mean, which that of three decades with equal shares is not. Collective.
std::vector<bool> spans_decades(const Communicator& comm, const data::Features& columns,
                                const network::Ranges& ranges) {
  constexpr double least_span = 1000;
  constexpr double least_ratio = 4;
  std::vector<bool> marks(ranges.size());
  std::transform(ranges.begin(), ranges.end(), marks.begin(), [&](const auto& range) {
    return range.first > 0 && range.second >= least_span * range.first;
  });
  if (std::ranges::count(marks, true) == 0)
    return marks;
  std::vector<double> sums(2 * marks.size());
  data::for_each_value(columns, {0, data::rows_of(columns)}, [&](auto, std::size_t j, double x) {
    if (marks[j]) {
      sums[2 * j] += x;
      sums[2 * j + 1] += std::log(x);
    }
  });
  comm.sum_each(sums);
  const auto rows = static_cast<double>(comm.sum(data::rows_of(columns)));
  for (std::size_t j = 0; j < marks.size(); ++j)
    marks[j] = marks[j] && sums[2 * j] / rows >= least_ratio * std::exp(sums[2 * j + 1] / rows);
  return marks;
}

std::string note_on_logarithms(std::vector<std::string> chosen) {
  if (constexpr std::size_t most = 8; chosen.size() > most) {
    chosen[most - 1] = fmt::format("and {} more", chosen.size() - most + 1);
    chosen.resize(most);
  }
  return fmt::format("columns that span several decades are learnt in their logarithms: "
                     "{}; `.log_scale = none` turns that off",
                     fmt::join(chosen, ", "));
}

/// The sizes of those labels of a column that are not 0.
struct Sizes {
  double count = 0;
  double sum = 0;
  double logarithms = 0;
  double squared_logarithms = 0;

  /// Noise around 0 never has so large a ratio of the means.
  bool span_decades() const {
    return count > 0 && sum / count >= 30 * std::exp(logarithms / count);
  }

  /// About the size that a tenth are below. A power of 2 hides the order of the sums.
  double small() const {
    const double mean = count > 0 ? logarithms / count : 0;
    const double deviation =
        std::sqrt(std::max(0.0, squared_logarithms / std::max(count, 1.0) - mean * mean));
    return std::exp2(
        std::clamp(std::round((mean - 1.4 * deviation) / std::numbers::ln2), -120.0, 120.0));
  }
};

/// A later label may be far smaller than the `lowest` so far, and must then count as it is.
double floor_of_quantity(double lowest, const Sizes& sizes) {
  return lowest > 0 ? std::numeric_limits<double>::min() : -sizes.small();
}

/// Of each column that has a 0 or a negative value. Collective.
std::vector<Sizes> signed_sizes(const Communicator& comm, const HostMatrix<double>& labels,
                                const network::Ranges& ranges) {
  std::vector<double> sums(4 * ranges.size());
  for (std::size_t at = 0; at < labels.size() && !ranges.empty(); ++at)
    if (const std::size_t k = at % ranges.size(); ranges[k].first <= 0 && labels.data()[at] != 0) {
      const double size = std::abs(labels.data()[at]);
      const double logarithm = std::log(size);
      for (std::size_t n = 4 * k; const double term : {1.0, size, logarithm, logarithm * logarithm})
        sums[n++] += term;
    }
  comm.sum_each(sums);
  std::vector<Sizes> sizes(ranges.size());
  for (std::size_t k = 0; k < sizes.size(); ++k)
    sizes[k] = {sums[4 * k], sums[4 * k + 1], sums[4 * k + 2], sums[4 * k + 3]};
  return sizes;
}

} // namespace

std::vector<std::string> derivative_columns(const Options& options) {
  std::vector<std::string> columns;
  for (const std::string& item : items_of(options.derivative)) {
    const std::size_t equals = item.find('=');
    if (equals == 0 || item.find('/', equals) == std::string::npos)
      throw OptionError(fmt::format(
          "`.derivative` must be of the form COLUMN=OUTPUT/INPUT, but is {}", io::shown(item)));
    columns.push_back(item.substr(0, equals));
  }
  return columns;
}

Derivatives derivatives_for(const Options& options, const Schema& schema, const Samples& samples) {
  const std::vector<std::string> items = items_of(options.derivative);
  if (!items.empty() && schema.loss != Loss::squared)
    throw OptionError("`.derivative` is for quantities, and the labels are classes; see `.loss`");
  if (samples.derivatives.extent(1) != items.size())
    throw OptionError(fmt::format("`.derivative` names {} columns, but {} has {} of derivatives; "
                                  "give it as before, on a table with named columns",
                                  items.size(), samples.source, samples.derivatives.extent(1)));
  Derivatives derivatives;
  for (const std::string& item : items) {
    const Columns columns(schema);
    const std::string ratio = item.substr(item.find('=') + 1);
    const std::size_t before = derivatives.size();
    for (std::size_t at = 0; at < ratio.size() && derivatives.size() == before; ++at) {
      if (ratio[at] != '/') // names may have one too, as in km/h
        continue;
      const auto output = columns.find(ratio.substr(0, at), true);
      const auto input = columns.find(ratio.substr(at + 1), false);
      if (output && input)
        derivatives.push_back({*output, *input});
    }
    if (derivatives.size() == before)
      throw OptionError(
          fmt::format("`.derivative` needs a quantity over a feature, and has {}, but {}",
                      io::shown(ratio), columns.listed()));
  }
  return derivatives;
}

Scaling find_logarithms(const Communicator& comm, const Samples& samples,
                        const network::Ranges& ranges, const Options& options, bool allows_signs,
                        std::vector<std::string>& notes) {
  const bool quantities = options.loss == Loss::squared && samples.label_names.empty();
  const std::array all_ranges{ranges, quantities ? data::feature_ranges(comm, samples.labels)
                                                 : network::Ranges()};
  const auto columns = [&] {
    const bool has_names = samples.encoding && samples.encoding->width == samples.columns();
    return Columns(has_names ? *samples.encoding : Encoding{samples.columns()},
                   all_ranges[1].size());
  };
  std::array<std::vector<bool>, 2> marks;
  if (!options.log_scale.empty())
    marks = named_logarithms(options, columns());
  else if (options.standardize != false && !options.hidden.empty())
    marks = {spans_decades(comm, data::features_of(samples), all_ranges[0]),
             spans_decades(comm, samples.labels, all_ranges[1])};

  const std::vector<Sizes> sizes = signed_sizes(comm, samples.labels, all_ranges[1]);
  for (std::size_t k = 0; k < marks[1].size() && options.log_scale.empty() && allows_signs; ++k)
    marks[1][k] = marks[1][k] || sizes[k].span_decades();

  std::array<ColumnScaling, 2> sides;
  std::vector<std::string> chosen;
  for (const std::size_t side : {0, 1}) {
    if (std::ranges::count(marks[side], true) == 0)
      continue;
    const std::vector<std::string> names = side == 0 ? columns().inputs : columns().outputs;
    for (std::size_t j = 0; j < names.size(); ++j) {
      const double low = all_ranges[side][j].first;
      if (marks[side][j] && low <= 0 && side == 0)
        throw OptionError(fmt::format("`.log_scale` needs values above 0, but {} has {:g}",
                                      io::shown(names[j]), low));
      double floor = 0;
      if (marks[side][j])
        floor = side == 0 ? low / 10 : floor_of_quantity(low, sizes[j]);
      sides[side].floor.push_back(floor);
      if (marks[side][j])
        chosen.push_back(io::shown(names[j]));
    }
  }
  if (options.log_scale.empty() && !chosen.empty())
    notes.push_back(note_on_logarithms(std::move(chosen)));
  return {sides[0], sides[1]};
}

void require_same_logarithms(const Options& options, const Schema& schema) {
  if (options.log_scale.empty())
    return;
  const std::array marks = named_logarithms(options, Columns(schema));
  for (const std::size_t side : {0, 1})
    for (std::size_t j = 0; j < marks[side].size(); ++j)
      if (marks[side][j] !=
          ((side == 0 ? schema.scaling.inputs : schema.scaling.targets).floor_of(j) != 0))
        throw OptionError(
            "the model of `.init_model` has other logarithms, so leave out `.log_scale`");
}

void require_positive_labels(const Communicator& comm, const Samples& samples,
                             const Schema& schema) {
  const std::vector<double>& floor = schema.scaling.targets.floor;
  if (floor.empty() || samples.labels.extent(1) != floor.size())
    return;
  for (std::size_t k = 0; const auto& [low, high] : data::feature_ranges(comm, samples.labels))
    if (floor[k++] > 0 && low <= 0)
      throw Error(
          fmt::format("{}: the model learns {} in its logarithm, but a label is {:g}; leave "
                      "out such rows, or train anew with `.log_scale = none`",
                      samples.source, io::shown(Columns(schema).outputs[k - 1]), low));
}

} // namespace talus::mlp
