#include "support/fixtures.hpp"

#include "comm/exchange.hpp"
#include "data/ratings/ratings_data.hpp"

#include <fstream>
#include <random>
#include <sstream>

namespace talus::test {
namespace {

template <class T>
std::vector<T> concatenated(const Communicator& comm, const std::vector<T>& own) {
  std::vector<T> all;
  for (const auto& part : comm::exchange(comm, comm::PerRank<T>(comm.size(), own)))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

} // namespace

Parallel::Parallel() {
  std::string name = testing::TempDir() + "talus-test-" + std::to_string(std::random_device()());
  comm.broadcast(name);
  folder = name;
  comm.on_root([&] { std::filesystem::create_directory(folder); });
}

Parallel::~Parallel() {
  comm.barrier();
  std::error_code ignored;
  if (comm.is_root())
    std::filesystem::remove_all(folder, ignored);
}

std::string Parallel::write(const std::string& name, const std::string& content) const {
  comm.barrier();
  comm.on_root([&] { std::ofstream(path(name), std::ios::binary) << content; });
  return path(name);
}

Ratings Parallel::ratings_from(const std::string& content, const ReadOptions& options) const {
  return read_ratings(context, write("ratings", content), options);
}

std::vector<Triple> Parallel::triples_of(const Ratings& ratings) const {
  const data::RatingsData& data = data_of(ratings);
  const auto row_names = data.rows.ids.names_of(comm, data.rows.index_of_slot);
  const auto column_names = data.columns.ids.names_of(comm, data.columns.index_of_slot);
  std::vector<std::string> names;
  std::vector<double> values;
  data.entries.for_each([&](const io::Entry& entry) {
    names.push_back(row_names[entry.row]);
    names.push_back(column_names[entry.column]);
    values.push_back(entry.value);
  });
  names = concatenated(comm, names);
  values = concatenated(comm, values);
  std::vector<Triple> triples(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    triples[i] = {names[2 * i], names[2 * i + 1], values[i]};
  return triples;
}

Context gpu_shaped(const Context& context, MessagePath messages) {
  return with_traits(context, {true, messages, traits_of(context).side});
}

std::vector<Context> gpu_shapes(const Context& context) {
  std::vector shapes{gpu_shaped(context, MessagePath::staged)};
  if (!traits_of(context).staged())
    shapes.push_back(gpu_shaped(context, MessagePath::direct));
  return shapes;
}

std::vector<Context> all_shapes(const Context& context) {
  std::vector<Context> shapes = gpu_shapes(context);
  if (host_backend)
    shapes.insert(shapes.begin(), context);
  return shapes;
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

} // namespace talus::test
