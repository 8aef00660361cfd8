#pragma once

#include <talus/mf/features.hpp>
#include <talus/mf/tune.hpp>
#include <talus/train/job.hpp>

namespace talus::mf {

enum class Criterion : std::uint8_t { loss, ndcg };

/// The files of AdaPM's program, whose names follow a prefix.
struct AdapmFiles {
  std::string dataset = {};   ///< of train.mmc, test.mmc, W.mma and H.mma
  bool reads_factors = false; ///< whether to start from the last two
  std::string start_factors_output = {};
  /// If above 0, the ratings must have so many.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// The first members are those of a BasicJob.
struct Job {
  Inputs<Ratings> inputs = {};
  Options options = {};
  std::string model = {};
  std::string log = {};
  std::string init_model = {};
  std::optional<Model> start = std::nullopt;
  /// Measure lists of so many items at the end. By default 10, if the model is for lists.
  std::optional<int> top = std::nullopt;
  /// What a patience goes by. By default the loss, but `Method::als` has none.
  std::optional<Criterion> stop_on = std::nullopt;
  AdapmFiles adapm = {};
  /// If set, it gets a copy of the training entries of a model for lists that keeps no history.
  std::optional<Ratings>* seen = nullptr;
  /// Files are read by `read_features`. Ratings in memory must be like what that gives.
  Input<Ratings> item_features = {};
  Input<Ratings> user_features = {};
};

void add_options(OptionTable& table, Job& job);
Result<Model> run(const Context& context, Job job, const Observer& observer = {});

/// Reads the job's training set, and searches for the options that it leaves open. It tells
/// `on_best` the winner. If the job names a `model`, it then trains the winner on all entries.
void tune(const Context& context, Job job, Search search, const Observer& observer,
          const std::function<void(const Trial&, const RatingsSummary&)>& on_best);

/// The options that a search varies, as in "`.rank = 64` `.lambda = 0.02`".
std::string varied_text(const Options& options);

/// The files that saving a model writes. Throws if one must not be replaced.
std::vector<std::string> model_files(const Context& context, const std::string& path, bool history);

/// Warns if most of a file's entries have an id that training lacked.
void warn_of_unknown_ids(const Observer& observer, const std::string& source, std::int64_t unknown,
                         std::int64_t entries);

} // namespace talus::mf
