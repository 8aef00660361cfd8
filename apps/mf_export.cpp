#include "event_log.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include "io/dense_matrix.hpp"
#include "io/record_output.hpp"

#include <talus/core/error.hpp>
#include <talus/mf/model.hpp>

#include <fmt/core.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string model;
  std::string folder;
  bool matrix_market = false;
};

void run(const Context& context, const Arguments& arguments) {
  const detail::Communicator& comm = communicator_of(context);
  const auto model = mf::Model::load(context, arguments.model);
  comm.on_root([&] {
    std::error_code error;
    std::filesystem::create_directories(arguments.folder, error);
    if (error)
      throw Error(
          fmt::format("{}: cannot make this folder: {}", arguments.folder, error.message()));
  });
  for (const mf::Side side : {mf::Side::rows, mf::Side::columns}) {
    const std::string stem = arguments.folder + (side == mf::Side::rows ? "/row" : "/column");
    const mf::Factors factors = model.factors(side);
    if (arguments.matrix_market)
      detail::write_dense_matrix(context, stem + "_factors.mtx", factors.vectors);
    else
      detail::write_npy(context, stem + "_factors.npy", factors.vectors);
    detail::RecordOutput table(comm, stem + "s.jsonl", detail::TableFormat::json_lines,
                               {"id", "bias"});
    table.append(std::ssize(factors.ids), [&](std::int64_t i, detail::RecordOutput::Line& line) {
      line.text(factors.ids[i]).number(factors.biases(i));
    });
    table.commit();
  }
  detail::TextOutput scaling(comm, arguments.folder + "/scaling.json");
  scaling.append(json_line({{"mean", model.mean()}, {"scale", model.scale()}}));
  scaling.commit();
  say(context, fmt::format("wrote {}", arguments.folder));
}

} // namespace

void add_mf_export(Command parent) {
  auto [command, arguments] =
      parent.add_command("export", "Write the factors for NumPy, or as Matrix Market", run);
  command.add_option("--model", arguments->model, "From `talus mf train`").required();
  command.add_option("--output", arguments->folder, "A folder").required();
  command.add_choice("--format", {"npy", "mtx"}, "[npy]",
                     [&own = *arguments](std::size_t choice) { own.matrix_market = choice == 1; });
}

} // namespace talus::app
