#include "cli/event_log.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "io/bytes/shared_file.hpp"
#include "io/output/dense_matrix.hpp"
#include "io/output/record_output.hpp"

#include <talus/mf/model.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string model;
  std::string folder;
  bool matrix_market = false;
};

std::string factors_path(const std::string& folder, mf::Side side, bool matrix_market) {
  return fmt::format("{}/{}_factors.{}", folder, side == mf::Side::rows ? "row" : "column",
                     matrix_market ? "mtx" : "npy");
}

std::string ids_path(const std::string& folder, mf::Side side) {
  return folder + (side == mf::Side::rows ? "/rows.jsonl" : "/columns.jsonl");
}

void run(const Context& context, const Arguments& arguments) {
  const Communicator& comm = communicator_of(context);
  const std::string& folder = arguments.folder;
  const std::string scaling_path = folder + "/scaling.json";
  constexpr std::array sides{mf::Side::rows, mf::Side::columns};
  const auto model = mf::Model::load(context, arguments.model);
  comm.on_root([&] { io::make_folder(folder, folder); });
  std::vector outputs{scaling_path};
  for (const mf::Side side : sides)
    outputs.insert(outputs.end(),
                   {factors_path(folder, side, arguments.matrix_market), ids_path(folder, side)});
  check_run_files(context, {arguments.model}, outputs, "");

  io::OutputSet files;
  for (const mf::Side side : sides) {
    const mf::Factors factors = model.factors(side);
    const io::Destination vectors(factors_path(folder, side, arguments.matrix_market), &files);
    if (arguments.matrix_market)
      io::write_dense_matrix(context, vectors, factors.vectors);
    else
      io::write_npy(context, vectors, factors.vectors);
    io::RecordOutput table(comm, {ids_path(folder, side), &files}, io::TableFormat::json_lines,
                           {"id", "bias"});
    table.append(std::ssize(factors.ids), [&](std::int64_t i, io::RecordOutput::Line& line) {
      line.text(factors.ids[i]).number(factors.biases(i));
    });
    table.commit();
  }
  io::TextOutput scaling(comm, {scaling_path, &files});
  scaling.append(json_line({{"mean", model.mean()}, {"scale", model.scale()}}));
  scaling.commit();
  comm.on_root([&] { files.commit(); });

  for (const mf::Side side : sides)
    if (const std::string other = factors_path(folder, side, !arguments.matrix_market);
        io::root_finds(comm, other))
      say(context,
          fmt::format("note: {} is left from an earlier export, and may be of another model",
                      other));
  say(context, fmt::format("wrote {}", folder));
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
