#include "mf/model/history_file.hpp"

#include "core/files/paths.hpp"
#include "mf/model/sparse_tensors.hpp"

#include <fmt/format.h>

namespace talus::mf {
namespace {

void read_own_rows(const io::TensorFile& file, std::int64_t columns, EntriesByRow& history) {
  SparsePattern pattern = SparsePattern::read(file, "", history.rows, history.own, columns);
  if (file.has("values") && file.info("values").dtype == io::dtype_of<float>())
    history.values = pattern.read_values<float>(file, "values");
  else if (file.has("values"))
    history.values = pattern.read_values<double>(file, "values");
  history.offsets = std::move(pattern.offsets);
  history.columns = std::move(pattern.columns);
}

} // namespace

// A link such as `latest` leads to the history of the model that it points to.
std::string history_path(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  std::string model = path;
  comm.on_root([&] {
    io::refresh(path);
    if (std::error_code ignored; std::filesystem::is_symlink(path, ignored))
      model = io::resolved(path);
  });
  comm.broadcast(model);
  return model + ".history";
}

void check_history_path(const Context& context, const std::string& path) {
  const std::string own = history_path(context, path);
  communicator_of(context).on_root([&] {
    if (!io::is_present(own) || io::is_stream(own) || io::is_folder(own))
      return;
    const io::Descriptor file = io::open_input(own);
    if (file.size() > 0 && io::format_named_in(file) != history_format.name)
      throw Error(fmt::format("{}: this is not a model's history, so it is not replaced by one; "
                              "give the model another name, or `.history = false`",
                              own));
  });
}

void write_history(const Communicator& comm, const io::TensorTarget& target,
                   const EntriesByRow& history, const std::string& checksum) {
  const SparseTensors tensors(comm, history.rows, history.offsets);
  std::vector<io::TensorPart> parts;
  tensors.add_pattern("", history.columns, parts);
  const auto add_values = [&]<class Values>(const Values& values) {
    if constexpr (!std::is_same_v<Values, std::monostate>)
      parts.push_back(tensors.values("values", std::span(values)));
  };
  std::visit(add_values, history.values);
  io::write_tensor_file(comm, target, history_format, parts, {{"model_checksum", checksum}});
}

EntriesByRow read_history(const io::TensorFile& file, const ModelData& model,
                          const std::string& checksum) {
  const Communicator& comm = communicator_of(model.context);
  if (io::Metadata metadata = file.metadata(); metadata["model_checksum"] != checksum)
    throw Error(fmt::format("{}: this is the history of another model", file.name()));
  const std::int64_t rows = model.ids.rows.count();
  EntriesByRow history{rows, comm.share(rows), {}, {}, {}};
  comm.agree([&] { read_own_rows(file, model.ids.columns.count(), history); });
  return history;
}

} // namespace talus::mf
