#include <talus/io/dataset.hpp>

#include "core/files/paths.hpp"
#include "core/util/require.hpp"
#include "data/samples/labels.hpp"
#include "data/samples/readers.hpp"
#include "io/bytes/output_file.hpp"
#include "io/formats/npz.hpp"
#include "io/output/text_output.hpp"
#include "io/text/text_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fcntl.h>

namespace talus::data {

using namespace io;

namespace fs = std::filesystem;

namespace {

/// Writes the files of a folder. Each file has one writer, as NFS requires. Each member is
/// collective.
struct PartitionWriter {
  const Communicator& comm;
  fs::path folder;
  fs::path temporary;

  void write_dense(const std::string& name, const HostMatrix<double>& rows) const {
    constexpr std::size_t chunk_bytes = 1 << 20;
    const Descriptor file(temporary / name, O_WRONLY | O_CREAT, folder / name);
    std::string text;
    for (std::size_t i = 0; i < rows.extent(0); ++i) {
      const std::size_t start = text.size();
      text += fmt::format(
          "{}\n", fmt::join(std::span(rows.data() + i * rows.extent(1), rows.extent(1)), " "));
      if (std::cmp_greater(text.size() - start, longest_line))
        throw Error(fmt::format(
            "{}: {} dense columns make lines of more than {} bytes, which could not be read back",
            file.name(), rows.extent(1), longest_line));
      if (text.size() >= chunk_bytes) {
        file.write(text);
        text.clear();
      }
    }
    file.write(text);
    file.flush();
  }

  /// Ranks take the files in turns, so that each holds one at a time.
  void write_features(const Dataset& data, const std::vector<std::string>& stems) const {
    const std::int64_t rows = comm.sum(data.rows());
    for (std::int64_t first = 0; first < std::ssize(stems); first += comm.size()) {
      const std::int64_t part = first + comm.rank();
      const bool writes = part < std::ssize(stems);
      const Dataset own =
          take_rows(comm, data, writes ? share(rows, part, std::ssize(stems)) : Range{});
      comm.agree([&] {
        refresh(temporary);
        const auto* sparse = std::get_if<SparseRows>(&own.features);
        if (writes && sparse != nullptr)
          write_npz(temporary / (stems[part] + ".npz"), folder / (stems[part] + ".npz"), *sparse);
        else if (writes)
          write_dense(stems[part] + ".dat", std::get<HostMatrix<double>>(own.features));
      });
    }
  }

  void write_signs(const Dataset& data, const std::string& name) const {
    const HostVector<double> signs = data.labels.value_or(HostVector<double>());
    TextOutput output(comm, (temporary / name).string());
    output.append_items(
        static_cast<std::int64_t>(signs.size()),
        [&](std::int64_t i, std::string& text) { text += signs(i) > 0 ? "1\n" : "-1\n"; });
    output.commit();
  }
};

/// LIBSVM files end at their last feature, but the parts of a folder must be equally wide.
void equalise_widths(Dataset& train, Dataset& test) {
  const std::int64_t width = std::max(train.columns(), test.columns());
  for (Dataset* data : {&train, &test})
    if (auto* sparse = std::get_if<SparseRows>(&data->features);
        sparse != nullptr && data->open_ended)
      sparse->columns = width;
  if (train.columns() != test.columns())
    throw Error(fmt::format("{}: there are {} features, but {} has {}", test.source, test.columns(),
                            train.source, train.columns()));
}

} // namespace

} // namespace talus::data

void talus::write_partitions(const Context& context, const std::string& folder, int parts,
                             const Dataset& train, const std::optional<Dataset>& test) {
  using namespace data;
  using namespace io;
  const Communicator& comm = communicator_of(context);
  require_writable(comm, train);
  const std::vector<std::string> classes = find_classes(comm, train);
  require_several(classes, train.source);
  if (classes.size() > 2)
    throw Error(fmt::format("{}: there are {} different labels, but partitions hold two classes; "
                            "see also `.label_column` and `.header`",
                            train.source, classes.size()));
  Dataset signed_train = with_coded_labels(comm, train, classes);
  Dataset signed_test;
  if (test) {
    require_consistent(comm, *test);
    signed_test = test->labels ? with_coded_labels(comm, *test, classes) : *test;
    equalise_widths(signed_train, signed_test);
  }
  comm.require_same("the number of parts", std::to_string(parts));
  require_between<std::int64_t>("parts", parts, 1, comm.sum(train.rows()));

  std::unique_ptr<OutputFolder> output;
  std::string temporary;
  comm.on_root([&] {
    output = std::make_unique<OutputFolder>(folder);
    temporary = output->temporary_path();
  });
  comm.broadcast(temporary);
  const PartitionWriter writer{comm, folder, temporary};
  std::vector<std::string> stems(parts);
  for (int part = 0; part < parts; ++part)
    stems[part] = std::to_string(part + 1);
  writer.write_features(signed_train, stems);
  writer.write_signs(signed_train, "label.dat");
  if (test)
    writer.write_features(signed_test, {"test_data"});
  if (signed_test.labels)
    writer.write_signs(signed_test, "label_test.dat");
  comm.on_root([&] { output->commit(); });
}
