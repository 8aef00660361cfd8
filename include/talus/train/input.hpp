#pragma once

#include <talus/core/option_table.hpp>
#include <talus/io/frame.hpp>
#include <talus/io/split.hpp>
#include <talus/train/observer.hpp>

// Reading that tells an Observer what it has found. Data is Ratings, Dataset or Samples.
namespace talus {

template <class Data>
using ReadingFor = std::conditional_t<std::is_same_v<Data, Ratings>, ReadOptions, SampleOptions>;

/// Where a set of data comes from: files, a frame, or memory. An empty path means nowhere.
template <class Data>
struct Input {
  Input() = default;
  Input(const std::string& path) : paths(path.empty() ? 0 : 1, path) {}
  Input(const char* path) : Input(std::string(path)) {}
  Input(Frame frame);
  /// Ratings are used up by the first reading.
  Input(Data data);

  bool empty() const { return paths.empty() && !make; }

  std::vector<std::string> paths;
  std::string labels_path; ///< for samples whose labels are in a file of their own
  /// In the place of files. Collective.
  std::function<Data(const Context&, const ReadingFor<Data>&)> make;
};

/// Of a folder of partitions, it takes the training part.
template <class Data>
Data read_input(const Context& context, const Input<Data>& input, ReadingFor<Data> options,
                const Observer& observer = {});

/// For samples to test or to predict. Of a folder, it takes the test part if there is one.
template <class Data>
Data read_later_input(const Context& context, const Input<Data>& input,
                      const SampleOptions& options, const Observer& observer = {});

/// The training and the test set of a job, and how to read them.
template <class Data>
struct Inputs {
  Input<Data> train = {};
  /// By default what `split` holds out, or else the test part of a folder.
  Input<Data> test = {};
  Split split = {};
  ReadingFor<Data> reading = {};

  /// All files that they name.
  std::vector<std::string> paths() const;
};

/// The test set for samples that were read from `inputs.train`, with their features.
template <class Data>
std::optional<Data> read_test_set(const Context& context, const Inputs<Data>& inputs, Data& train,
                                  const Observer& observer = {});

// The options of reading, for front ends.

/// `train`, `test` and the split.
template <class Data>
void add_input_options(OptionTable& table, Inputs<Data>& inputs);
/// Those of a split, which exclude the option `rival`. With the `reading` of ratings, also its
/// rule.
void add_split_options(OptionTable& table, Split& split, const std::string& rival,
                       ReadOptions* reading = nullptr);
void add_text_options(OptionTable& table, TextOptions& text, Missing& missing);
/// Those of text, and the columns.
void add_options(OptionTable& table, ReadOptions& options);
/// Those of text, and the columns. Those that choose the features are only `for_training`.
void add_options(OptionTable& table, SampleOptions& options, bool for_training);

} // namespace talus
