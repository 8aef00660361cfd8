// The public writers of ratings and samples. The name of a file chooses text or the binary form.
#include "io/features/dataset_rows.hpp"
#include "io/formats/binary_files.hpp"
#include "io/output/delimited_output.hpp"

#include <talus/io/split.hpp>

namespace talus {

using namespace io;

namespace {

template <class Data>
void write_one(const Communicator& comm, const Destination& destination, const Data& data) {
  if constexpr (std::is_same_v<Data, Dataset>)
    require_no_weights(comm, data);
  const std::string name = lowercase(destination.path);
  if (name.ends_with(".csv") || name.ends_with(".tsv"))
    write_delimited(comm, destination, name.ends_with(".csv") ? ',' : '\t', data);
  else
    write_binary(comm, destination, data);
}

template <class Data>
void write_both(const Communicator& comm, const std::string& train_path, const Data& train,
                const std::string& test_path, const Data& test) {
  OutputSet files;
  write_one(comm, {train_path, &files}, train);
  write_one(comm, {test_path, &files}, test);
  comm.on_root([&] { files.commit(); });
}

} // namespace

void write_ratings(const Context& context, const std::string& path, const Ratings& ratings) {
  write_one(communicator_of(context), path, data_of(ratings));
}

void write_dataset(const Context& context, const std::string& path, const Dataset& data) {
  write_one(communicator_of(context), path, data);
}

void write_split(const Context& context, const std::string& train_path, const Ratings& train,
                 const std::string& test_path, const Ratings& test) {
  write_both(communicator_of(context), train_path, data_of(train), test_path, data_of(test));
}

void write_split(const Context& context, const std::string& train_path, const Dataset& train,
                 const std::string& test_path, const Dataset& test) {
  write_both(communicator_of(context), train_path, train, test_path, test);
}

} // namespace talus
