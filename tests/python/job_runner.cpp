// The C++ front end of front_ends_test.py. It runs the job that its argument names, and prints the
// notes and then the checksum, or the refusal.
#include <talus/talus.hpp>

#include <iostream>

namespace {

using namespace talus;
using Job = std::variant<mf::Job, logreg::Job, mlp::Job>;

Job job_named(const std::string& name) {
  const Inputs<Samples> network{.train = "t.csv", .test = "later.csv"};
  const Inputs<Dataset> linear{.train = "t.csv", .test = "later.csv"};
  const std::map<std::string, Job> jobs{
      {"mf", mf::Job{{"r.csv", "strangers.csv"}, {.rank = 4, .grid = 2}}},
      {"mf lists", mf::Job{.inputs = {.train = "plays.csv", .split = {.fraction = 0.3}}, .top = 3}},
      {"mf start", mf::Job{.inputs = {.train = "r.csv", .split = {.every = 4}},
                           .options = {.epochs = 2, .grid = 2},
                           .init_model = "mf.start"}},
      {"mf rank", mf::Job{.inputs = {"r.csv"}, .options = {.rank = 5}, .init_model = "mf.start"}},
      {"mf range", mf::Job{{"r.csv"}, {.lambda = -1}}},
      {"mf top", mf::Job{.inputs = {"r.csv"}, .top = 3}},
      {"logreg", logreg::Job{linear, {.iterations = 2, .l1 = 0.01}}},
      {"logreg start", logreg::Job{.inputs = {.train = "t.csv", .reading = {.one_hot = true}},
                                   .init_model = "logreg.start"}},
      {"logreg tests", logreg::Job{{"t.csv", "later.csv", {.fraction = 0.5}}}},
      {"logreg resume", logreg::Job{linear, {.checkpoint = {.resume = true}}}},
      {"logreg log", logreg::Job{.inputs = linear, .log = "t.csv"}},
      {"mlp",
       mlp::Job{network, {.hidden = {5}, .epochs = 2, .clip_norm = 0.5, .warmup_epochs = 3}}},
      {"mlp start",
       mlp::Job{.inputs = network, .options = {.epochs = 1}, .init_model = "mlp.start"}},
      {"mlp hidden",
       mlp::Job{.inputs = network, .options = {.hidden = {9}}, .init_model = "mlp.start"}},
      {"mlp scaling",
       mlp::Job{.inputs = network, .options = {.standardize = false}, .init_model = "mlp.start"}},
      {"mlp dropout", mlp::Job{network, {.dropout = 2}}},
      {"mlp column", mlp::Job{{.train = "t.csv", .reading = {.dropped_columns = {"height"}}}}}};
  return jobs.at(name);
}

} // namespace

int main(int /*argc*/, char** argv) try {
  const Runtime runtime(MPI_COMM_SELF, {});
  const auto print_run = [](const auto& job) {
    const auto [model, notes] = run(Context(MPI_COMM_SELF), job);
    for (const std::string& note : notes)
      std::cout << note << '\n';
    std::cout << model.checksum() << '\n';
  };
  std::visit(print_run, job_named(argv[1]));
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return dynamic_cast<const OptionError*>(&error) != nullptr ? 2 : 1;
}
