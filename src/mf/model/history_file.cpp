#include "mf/model/history_file.hpp"

#include "core/files/paths.hpp"

#include <fmt/format.h>

namespace talus::mf {
namespace {

template <class Value>
std::vector<Value> read_part(const io::TensorFile& file, const std::string& name,
                             std::int64_t length, Range part) {
  if (file.info(name).elements() != length || part.begin < 0 || part.size() < 0 ||
      part.end > length)
    file.fail_as_damaged("its tensors do not fit together");
  std::vector<Value> values(part.size());
  file.read(name, {length}, part.begin, std::span(values));
  return values;
}

void read_own_rows(const io::TensorFile& file, std::int64_t columns, EntriesByRow& history) {
  const std::int64_t total = file.info("columns").elements();
  history.offsets = read_part<std::int64_t>(file, "offsets", history.rows + 1,
                                            {history.own.begin, history.own.end + 1});
  if (!std::ranges::is_sorted(history.offsets) || history.offsets.front() < 0)
    file.fail_as_damaged("its tensors do not fit together");
  const Range entries{history.offsets.front(), history.offsets.back()};
  history.columns = read_part<io::Index>(file, "columns", total, entries);
  for (std::int64_t& offset : history.offsets)
    offset -= entries.begin;
  for (std::int64_t row = history.own.begin; row < history.own.end; ++row)
    if (const auto own = history.columns_in(row);
        !std::ranges::is_sorted(own) || (!own.empty() && own.back() >= columns))
      file.fail_as_damaged("its items are not those of the model");
  if (file.has("values") && file.info("values").dtype == io::dtype_of<float>())
    history.values = read_part<float>(file, "values", total, entries);
  else if (file.has("values"))
    history.values = read_part<double>(file, "values", total, entries);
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
  const std::int64_t first = comm.sum_before(std::ssize(history.columns));
  const std::int64_t total = comm.sum(std::ssize(history.columns));
  // Each row brings its end, and rank 0 the start of all.
  std::vector<std::int64_t> offsets(history.offsets.begin() + (comm.is_root() ? 0 : 1),
                                    history.offsets.end());
  for (std::int64_t& offset : offsets)
    offset += first;
  std::vector parts{io::tensor_part<std::int64_t>("offsets", {history.rows + 1},
                                                  history.own.end + 1 - std::ssize(offsets),
                                                  offsets),
                    io::tensor_part<io::Index>("columns", {total}, first, history.columns)};
  const auto add_values = [&]<class Values>(const Values& values) {
    if constexpr (!std::is_same_v<Values, std::monostate>)
      parts.push_back(io::tensor_part("values", {total}, first, std::span(values)));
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
