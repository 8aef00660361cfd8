#pragma once

#include <talus/core/names.hpp>
#include <talus/core/option_table.hpp>
#include <talus/runtime/context.hpp>
#include <talus/store/options.hpp>
#include <talus/train/checkpoint.hpp>

#include <cstdint>
#include <optional>

namespace talus::mf {

enum class Precision : std::uint8_t { float32, float64 };
inline constexpr std::array precision_names{"float", "double"};

/// The model, its objective and its update rule. docs/matrix-factorization.md has the formulas.
enum class Method : std::uint8_t {
  recommender, ///< mean and biases, standardised values, one adaptive step for each row
  adapm,       ///< a bare product, with AdaGrad on each element
  bpr, ///< for implicit feedback: a row's columns above its others, whatever the values. DSGD only
  als, ///< for implicit feedback: 1 for the entries, weighted by their counts, and 0 elsewhere. ALS
       ///< only
};
inline constexpr std::array method_names{"recommender", "adapm", "bpr", "als"};

/// The order of the entries, and how ranks share the columns.
enum class Algorithm : std::uint8_t {
  dsgd,       ///< blocks of a grid that share no row or column
  columnwise, ///< column after column, through a parameter store
  plain_sgd,  ///< entries at random, through a parameter store
  als,        ///< alternating least squares, which solves for one side at a time and has no step
};
inline constexpr std::array algorithm_names{"dsgd", "columnwise", "plain_sgd", "als"};

enum class Start : std::uint8_t { random, zeros };

/// The defaults make a good recommender whatever the scale of the values. For pairs and for counts,
/// they give way to `als_options`, unless "preset" is `given`.
/// All ranks must give the same options.
struct Options {
  int rank = 64;
  int epochs = 30;
  double step = 0.6;
  double lambda = 0.025;
  /// Blocks along each side of the matrix. 0 chooses from the data and the number of workers.
  /// Only DSGD takes it.
  int grid = 0;
  /// Under DSGD on a CPU, the same seed and grid give the same bits on any ranks and threads.
  std::uint64_t seed = 1;
  Precision precision = Precision::float32;
  Method method = Method::recommender;
  /// Whether every factor stays at 0 or above. DSGD only.
  bool nonnegative = false;
  Start start = Start::random;
  bool shuffle_blocks = true;
  bool shuffle_entries = true;
  /// Whether to measure the training loss after each epoch, in a pass of its own. Otherwise
  /// `train` does so at the start and the end, and in between sums the errors met during the epoch.
  bool exact_loss = false;
  /// Whether to scale the step after each epoch, by how the exact loss moved.
  bool bold_driver = false;
  double increase_step_factor = 1.05;
  double decrease_step_factor = 0.5;
  Algorithm algorithm = Algorithm::dsgd;
  /// Columns are announced at least this far ahead: so many columns under `columnwise`, and so many
  /// entries under `plain_sgd`. 0 for never; DSGD then asks for a block only when it needs it.
  std::int64_t column_lookahead = 1000;
  // The next five mean nothing to DSGD.
  /// How many windows an epoch has. 0 chooses from the number of ranks.
  int windows = 0;
  /// Whether a rank announces its rows, once.
  bool announce_rows = true;
  /// Whether each window waits until its updates have reached all ranks.
  bool synchronous = false;
  /// Ends each worker's epoch after so many entries. 0 for no limit.
  std::int64_t early_stop = 0;
  store::Options store = {};
  /// Stop after this many seconds of training, or before an epoch that would pass 1.05 times
  /// as many. 0 for no limit.
  double max_seconds = 0;
  /// Above 0, `train` stops after so many epochs without a lower validation loss, and ends with the
  /// parameters that had the lowest.
  int patience = 0;
  Checkpointing checkpoint = {};
  /// For `Method::als`: how much more an entry with the mean value weighs than a pair that is
  /// absent. 0 chooses from the data.
  double confidence = 0;
  /// Above 0, every epoch measures the NDCG of so many items on the held-out sets, and `patience`
  /// waits for a higher one. Under `Method::als`, which has no other loss, `patience` makes it 10.
  int ndcg_top = 0;
  /// If false, `train` frees the entries before it copies the model, which lowers the peak of
  /// memory. The trainer can then neither step nor measure again.
  bool keep_entries = true;
  /// The share of the pairs that is not trained on, but measured. With a patience it is 0.1, unless
  /// 0 is `given`; the test set then decides.
  double validation_fraction = 0;
  /// Whether the model keeps its users' entries, and so knows what they have seen.
  bool history = true;
  /// How many other items an item's like speaks for in lists, beside the factors. By default 100
  /// under `Method::als`, and for ratings that have a `min_value` and keep their history.
  std::optional<int> neighbors = std::nullopt;
  /// An entry with a lower value has been seen, but is no like. By default, ratings need seven
  /// tenths of their scale, and counts need nothing.
  std::optional<double> min_value = std::nullopt;
  OptionNames given = {};
};

/// The defaults of AdaPM's matrix factorization.
Options adapm_options();
/// The defaults of Bayesian personalised ranking.
Options bpr_options();
/// The defaults of alternating least squares for implicit feedback, which gives the best lists.
Options als_options();

/// Whether the method learns which pairs occur, needs no values, and predicts none.
bool is_implicit(Method method);

void add_options(OptionTable& table, Options& options);

/// Throws the OptionError that a Trainer would, as far as it needs no data for that. Collective.
void check(const Context& context, const Options& options);

} // namespace talus::mf
