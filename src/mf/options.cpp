#include "mf/options.hpp"

#include "mf/layout/grid.hpp"
#include "mf/objective/objectives.hpp"
#include "mf/solvers/solver.hpp"

namespace talus::mf {
namespace {

void add_store_options(OptionTable& table, Options& o) {
  table.section("The parameter store of columnwise and plain_sgd", Scope::run, Audience::program);
  table.add("windows", &o.windows, "Ticks of its clock in an epoch [from the ranks]")
      .within(0, largest_grid);
  table.add("signal_intent_rows", &o.announce_rows, "Announce a rank's rows once [1]");
  table.add("signal_intent_cols", &o.column_lookahead,
            "Announce columns at least so far ahead [1000; 0: never]");
  table.add("sync_push", &o.synchronous, "Wait for each window's updates to arrive [0]")
      .known_as("synchronous")
      .in(Scope::identity);
  table.add("sys.techniques", &o.store.technique,
            std::array{"all", "replication_only", "relocation_only", "full_replication"}, "");
  const auto replicate = [&](const Option::Words& words) {
    if (words[0] == "1" || words[0] == "true")
      o.store.technique = store::Technique::full_replication;
    return true;
  };
  table.add("enforce_full_replication", Option::Kind::choice, "Keep every key on every rank [0]",
            replicate, {"0", "1", "false", "true"});
  table.add("enforce_random_keys", &o.store.random_homes, "Give keys random home ranks [0]");
  table.add("early_stop", &o.early_stop, "End each worker's epoch after N entries [0: never]")
      .in(Scope::identity);
}

} // namespace

void add_options(OptionTable& table, Options& o) {
  table.record_in(o.given);
  table.section("Training");
  table
      .add("preset", &o.method, std::array{"ratings", "adapm", "bpr", "als"},
           "For lists: als, or bpr; or AdaPM's objective [ratings; for pairs and counts: als]")
      .known_as("method")
      .in(Scope::run)
      .then([&] { o = train::with_defaults(o, preset_of(o.method)); });
  table.add("rank", &o.rank, "Factors of each row and column [64; als: 128]")
      .also("-r")
      .within(1, largest_rank);
  table.add("epochs", &o.epochs, "Passes over the ratings [30; als: 10; bpr: from the data]")
      .also("-e")
      .in(Scope::resumed);
  table.add("step", &o.step, "Step size [0.6; adapm: 0.001]").also("--eps").positive();
  table.add("lambda", &o.lambda, "The penalty on large factors [0.025; adapm: 0.05; als: 0.4]")
      .also("-l");
  table.add("confidence", &o.confidence,
            "For `.method = als`: the extra weight of an entry [from the data]");
  table
      .add("neighbors", &o.neighbors,
           "Other items that a like speaks for in lists [100; 0: the factors alone]")
      .within(0, 10'000);
  table
      .add("min_value", &o.min_value,
           "A lower value is no like, in lists [ratings: 7/10 of their scale]")
      .within(-1e30, 1e30);
  table.add("grid", &o.grid, "DSGD's blocks along each side [from data and workers]")
      .within(0, largest_grid)
      .in(Scope::identity);
  table.add("seed", &o.seed, "With `.grid`, it fixes every bit on CPUs").also("--model-seed");
  table.add("precision", &o.precision, precision_names, "Of the factors [float; adapm: double]");
  table.add("algorithm", &o.algorithm, algorithm_names,
            "How the ranks share the work [dsgd; als: als]");
  table.add("nonnegative", &o.nonnegative, "Keep every factor at 0 or above")
      .as(Option::Kind::flag);
  table
      .add("history", &o.history,
           "Keep the users' entries, and save them beside the model as MODEL.history")
      .as(Option::Kind::flag);
  train::add_stopping_options(table, o, "epochs");

  table.section("Training", Scope::identity, Audience::program);
  table.add("wor_blocks", &o.shuffle_blocks, "Shuffle the blocks [1]").known_as("shuffle_blocks");
  table.add("wor_points", &o.shuffle_entries, "Shuffle within a block [1]")
      .known_as("shuffle_entries");
  table.add("bold_driver", &o.bold_driver, "Scale the step by how the loss moved [0; adapm: 1]");
  table.add("increase_step_factor", &o.increase_step_factor, "After the loss fell").positive();
  table.add("decrease_step_factor", &o.decrease_step_factor, "Otherwise").positive();
  table
      .add("compute_loss", &o.exact_loss,
           "Measure the exact loss each epoch; 0 also stops the bold driver [0; adapm: 1]")
      .in(Scope::run)
      .then([&] {
        o.bold_driver = o.bold_driver && o.exact_loss;
        if (!o.exact_loss)
          o.given.insert("bold_driver");
      });
  train::add_checkpoint_options(table, o.checkpoint);
  add_store_options(table, o);

  table.section({}, Scope::run, Audience::none); // a Job's options set these
  table.add("start", &o.start, std::array{"random", "zeros"}, "").in(Scope::identity);
  table.add("ndcg_top", &o.ndcg_top, "").in(Scope::resumed);
  table.add("keep_entries", &o.keep_entries, "");
}

Options adapm_options() {
  return {.step = 0.001,
          .lambda = 0.05,
          .seed = 134827,
          .precision = Precision::float64,
          .method = Method::adapm,
          .exact_loss = true,
          .bold_driver = true};
}

Options bpr_options() {
  return {.step = 0.5, .lambda = 0.02, .method = Method::bpr};
}

Options als_options() {
  return {
      .rank = 128, .epochs = 10, .lambda = 0.4, .method = Method::als, .algorithm = Algorithm::als};
}

bool is_implicit(Method method) {
  return objective_of(method).implicit;
}

Options preset_of(Method method) {
  return std::array{Options(), adapm_options(), bpr_options(), als_options()}.at(
      static_cast<std::size_t>(method));
}

void check(const Context& context, const Options& options) {
  train::check_options(communicator_of(context), options);
  if (options.method == Method::als && options.algorithm != Algorithm::als)
    throw OptionError("`.method = als` needs `.algorithm = als`");
  if (options.method != Method::als && options.confidence > 0 &&
      !train::is_open(options.given, "preset", options.method, Options().method))
    throw OptionError("`.confidence` is for `.method = als`");
  if (options.neighbors > 0 && options.method != Method::als &&
      options.method != Method::recommender)
    throw OptionError("`.neighbors` is for `.method = als`, and for ratings");
  factory_of(options.algorithm).check(options);
}

io::Metadata describe(const Options& options) {
  io::Metadata words = train::words_of(options, Scope::identity);
  words["method"] = name_in(method_names, options.method);
  words.erase(history_key); // which a resumed run may change, and a model has its own word for
  for (const std::string& name : factory_of(options.algorithm).unused_options)
    words.erase(name);
  if (!options.bold_driver)
    std::erase_if(words, [](const auto& word) { return word.first.ends_with("_step_factor"); });
  return words;
}

io::Metadata upgrade(io::Metadata words) {
  if (const auto factors = train::unpack(words, "bold_driver"); factors.size() == 2) {
    words["bold_driver"] = "true";
    words.insert({{"increase_step_factor", factors[0]}, {"decrease_step_factor", factors[1]}});
  }
  words[history_key] = words[history_key] == "none" ? "false" : "true";
  words.emplace("validation_fraction", "0");
  words.emplace("neighbors", "0");
  return words;
}

} // namespace talus::mf
