#include <talus/train/input.hpp>

#include "core/util/timer.hpp"
#include "data/ratings/ratings_data.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus {
namespace {

/// The readers for each kind of data, under the same names.
template <class Data>
struct Readers;
template <>
struct Readers<Ratings> {
  static constexpr auto file = read_ratings;
  static constexpr auto frame = ratings_of_frame;
};
template <>
struct Readers<Dataset> {
  static constexpr auto file = read_dataset;
  static constexpr auto frame = dataset_of_frame;
  static constexpr auto test_part = read_test_part;
};
template <>
struct Readers<Samples> {
  static constexpr auto file = read_samples;
  static constexpr auto frame = samples_of_frame;
  static constexpr auto test_part = read_test_samples;
};

void describe(const Context& /*context*/, const Ratings& ratings, const Timer& timer,
              const Observer& observer) {
  const RatingsSummary summary = ratings.summary();
  observer.report(fmt::format("{}: {} entries in {} rows and {} columns, read in {} ({})",
                              data_of(ratings).source, summary.entries, summary.rows,
                              summary.columns, duration_text(timer.seconds()), summary.layout));
  for (const std::string& note : summary.notes)
    observer.warn(note);
}

template <class Data>
void describe(const Context& context, const Data& data, const Timer& timer,
              const Observer& observer) {
  observer.report(fmt::format("{}: {} samples of {} features, read in {}{}", data.source,
                              context.sum(data.rows()), data.columns(),
                              duration_text(timer.seconds()),
                              data.layout.empty() ? "" : " (" + data.layout + ")"));
  observer.note_each(data.notes);
}

template <class Data>
std::optional<Data> test_part_of(const Context& context, const Input<Data>& input,
                                 const SampleOptions& options, const Observer& observer) {
  const Timer timer;
  if (input.paths.empty() || !input.labels_path.empty() || !options.labels_path.empty())
    return std::nullopt;
  std::optional<Data> part = Readers<Data>::test_part(context, input.paths[0]);
  if (part)
    describe(context, *part, timer, observer);
  return part;
}

} // namespace

template <class Data>
Input<Data>::Input(Frame frame)
    : make([frame = std::move(frame)](const Context& context, const ReadingFor<Data>& options) {
        return Readers<Data>::frame(context, frame, options);
      }) {}

template <class Data>
Input<Data>::Input(Data data)
    : make([kept = std::make_shared<Data>(std::move(data))](const Context&,
                                                            const ReadingFor<Data>&) {
        if constexpr (std::is_copy_constructible_v<Data>)
          return *kept;
        else
          return std::move(*kept);
      }) {}

template <class Data>
std::vector<std::string> Inputs<Data>::paths() const {
  std::vector<std::string> all = train.paths;
  std::ranges::copy(test.paths, std::back_inserter(all));
  std::ranges::copy(reading.more_paths, std::back_inserter(all));
  all.push_back(train.labels_path);
  all.push_back(test.labels_path);
  if constexpr (!std::is_same_v<Data, Ratings>)
    all.push_back(reading.labels_path);
  return all;
}

template <class Data>
Data read_input(const Context& context, const Input<Data>& input, ReadingFor<Data> options,
                const Observer& observer) {
  const Timer timer;
  if (input.empty())
    throw OptionError("there is nothing to read");
  if (!input.make)
    options.more_paths.insert(options.more_paths.begin(), input.paths.begin() + 1,
                              input.paths.end());
  if constexpr (!std::is_same_v<Data, Ratings>)
    if (!input.labels_path.empty())
      options.labels_path = input.labels_path;
  Data data = input.make ? input.make(context, options)
                         : Readers<Data>::file(context, input.paths[0], options);
  describe(context, data, timer, observer);
  return data;
}

template <class Data>
Data read_later_input(const Context& context, const Input<Data>& input,
                      const SampleOptions& options, const Observer& observer) {
  std::optional<Data> part = test_part_of(context, input, options, observer);
  return part ? *std::move(part) : read_input(context, input, options, observer);
}

template <class Data>
std::optional<Data> read_test_set(const Context& context, const Inputs<Data>& inputs, Data& train,
                                  const Observer& observer) {
  const SampleOptions& reading = inputs.reading;
  if (!inputs.test.empty()) // the encoding knows the label and the dropped columns
    return read_later_input(context, inputs.test,
                            {.dropped_columns = reading.keep_fields ? reading.dropped_columns
                                                                    : std::vector<std::string>(),
                             .text = reading.text,
                             .encoding = reading.encoding ? reading.encoding : train.encoding,
                             .missing = reading.missing,
                             .skip_unlabelled = true,
                             .keep_fields = reading.keep_fields,
                             .keep_sparse = reading.keep_sparse},
                            observer);
  if (inputs.split.empty())
    return test_part_of(context, inputs.train, reading, observer);
  const Timer timer;
  Data test = hold_out(context, train, inputs.split);
  describe(context, test, timer, observer);
  return test;
}

template struct Input<Ratings>;
template struct Inputs<Ratings>;
template Ratings read_input(const Context&, const Input<Ratings>&, ReadingFor<Ratings>,
                            const Observer&);
template struct Input<Dataset>;
template struct Inputs<Dataset>;
template Dataset read_input(const Context&, const Input<Dataset>&, ReadingFor<Dataset>,
                            const Observer&);
template struct Input<Samples>;
template struct Inputs<Samples>;
template Samples read_input(const Context&, const Input<Samples>&, ReadingFor<Samples>,
                            const Observer&);
template Dataset read_later_input(const Context&, const Input<Dataset>&, const SampleOptions&,
                                  const Observer&);
template std::optional<Dataset> read_test_set(const Context&, const Inputs<Dataset>&, Dataset&,
                                              const Observer&);
template Samples read_later_input(const Context&, const Input<Samples>&, const SampleOptions&,
                                  const Observer&);
template std::optional<Samples> read_test_set(const Context&, const Inputs<Samples>&, Samples&,
                                              const Observer&);

} // namespace talus
