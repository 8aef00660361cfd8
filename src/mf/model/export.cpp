#include <talus/mf/export.hpp>

#include "io/formats/dense_matrix.hpp"
#include "io/output/table_writer.hpp"
#include "mf/model/model_data.hpp"

#include <talus/io/files.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace talus::mf {
namespace {

std::string factors_path(const std::string& folder, Side side, bool matrix_market) {
  return fmt::format("{}/{}_factors.{}", folder, side == Side::rows ? "row" : "column",
                     matrix_market ? "mtx" : "npy");
}

std::string ids_path(const std::string& folder, Side side) {
  return folder + (side == Side::rows ? "/rows.jsonl" : "/columns.jsonl");
}

struct FactorFile {
  Side side;
  const char* name;
  io::Stored stored;
};
constexpr std::array factor_files{FactorFile{Side::rows, "W.mma", io::Stored::as_is},
                                  FactorFile{Side::columns, "H.mma", io::Stored::transposed}};

} // namespace

std::vector<std::string> export_factors(const Model& model, const std::string& folder,
                                        ArrayFormat format,
                                        const std::vector<std::string>& inputs) {
  const Context& context = data_of(model).context;
  const Communicator& comm = communicator_of(context);
  const bool matrix_market = format == ArrayFormat::matrix_market;
  const std::string scaling_path = folder + "/scaling.json";
  comm.on_root([&] { io::make_folder(folder, folder); });
  std::vector outputs{scaling_path};
  for (const Side side : both_sides)
    outputs.insert(outputs.end(),
                   {factors_path(folder, side, matrix_market), ids_path(folder, side)});
  check_files(context, inputs, outputs);

  io::OutputSet files;
  std::vector<std::string> notes;
  if (model.has_neighbors() && model.is_implicit())
    notes.emplace_back(
        "the factors are only a part of this model's scores; `.neighbors = 0` trains "
        "a model that has nothing else");
  for (const Side side : both_sides) {
    const Factors factors = model.factors(side);
    const io::Destination vectors(factors_path(folder, side, matrix_market), &files);
    if (matrix_market)
      io::write_dense_matrix(context, vectors, factors.vectors);
    else
      io::write_npy(context, vectors, factors.vectors);
    TableWriter table(std::make_shared<TableWriter::Output>(
                          context, io::Destination(ids_path(folder, side), &files)),
                      TableFormat::json_lines, {"id", "bias"});
    table.append(std::ssize(factors.ids), [&](std::int64_t i, TableWriter::Line& line) {
      line.text(factors.ids[i]).number(factors.biases(i));
    });
    table.commit();
    if (const std::string other = factors_path(folder, side, !matrix_market);
        file_exists(context, other))
      notes.push_back(other + " is left from an earlier export, and may be of another model");
  }
  io::TextOutput scaling(comm, {scaling_path, &files});
  scaling.append(nlohmann::json{{"mean", model.mean()}, {"scale", model.scale()}}.dump() + '\n');
  scaling.commit();
  comm.on_root([&] { files.commit(); });
  return notes;
}

void read_adapm_factors(const Context& context, const std::string& prefix, Trainer& trainer) {
  for (const auto& [side, name, stored] : factor_files) {
    const MatrixSlice factors = io::read_dense_matrix(context, prefix + name, stored);
    try {
      trainer.set_factors(side, factors);
    } catch (const Error& error) {
      throw Error(fmt::format("{}{}: {}; check `.rank`", prefix, name, error.what()));
    }
  }
}

void write_adapm_factors(const Model& model, const std::string& prefix) {
  const Context& context = data_of(model).context;
  io::OutputSet files;
  for (const auto& [side, name, stored] : factor_files)
    io::write_dense_matrix(context, {prefix + name, &files}, model.factors(side).vectors, stored);
  communicator_of(context).on_root([&] { files.commit(); });
}

} // namespace talus::mf
