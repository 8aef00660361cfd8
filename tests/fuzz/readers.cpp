#include "readers.hpp"
#include "io/output/table_writer.hpp"

#include "comm/communicator.hpp"
#include "data/ratings/ratings_data.hpp"
#include "io/formats/npz.hpp"
#include "mf/model/history_file.hpp"

#include <talus/talus.hpp>

namespace talus::test {
namespace {

/// A header may declare sizes that are within the limits, and too large to work with here.
constexpr std::int64_t small = 10'000;

void try_dataset(const Context& context, const std::string& path, const DatasetOptions& options) {
  const Dataset data = read_dataset(context, path, options);
  if (data.columns() > small)
    return;
  read_dataset(context, path, {.encoding = data.encoding});
  logreg::train(context, data, {.iterations = 1}).predict(data);
}

void try_mf_model(const Context& context, const std::string& path) {
  const auto model = mf::Model::load(context, path);
  model.factors(mf::Side::rows);
  mf::recommend(model, {.include_seen = true}, nullptr, [](const auto&) {});
  mf::similar_items(model, {}, [](const auto&) {});
}

/// For a model of the size of the seed's, which the file may claim to belong to.
void try_mf_history(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  const std::vector<std::int64_t> ids{0};
  const auto model =
      mf::train(context, Ratings::from_indices(context, 3, 3, ids, ids, std::vector{2.0}),
                {.rank = 1, .epochs = 0});
  const io::TensorFile file(comm, path, mf::history_format);
  io::Metadata metadata = file.metadata();
  mf::read_history(file, data_of(model), metadata["model_checksum"]).columns_of(comm, {0, 1, 2});
}

void try_logreg_model(const Context& context, const std::string& path) {
  const auto model = logreg::Model::load(context, path);
  model.predict({HostMatrix<double>("talus::test::rows", 1,
                                    model.weights().size() / model.intercepts().size())});
  model.write_weights("/dev/null");
}

void try_mlp_model(const Context& context, const std::string& path) {
  const auto model = mlp::Model::load(context, path);
  model.predict({HostMatrix<float>("talus::test::rows", 1, model.widths().front())});
  if (model.widths().front() < 100)
    model.jacobian({HostMatrix<float>("talus::test::rows", 1, model.widths().front())});
}

} // namespace

bool try_reader(const Context& context, const std::string& reader, const std::string& path) try {
  if (reader == "ratings") {
    const Ratings ratings =
        read_ratings(context, path, {.require_values = false, .repeats = Repeats::mean});
    write_predictions(context, "/dev/null", ratings,
                      HostVector<double>("talus::test::zeros", data_of(ratings).entries.size()));
  } else if (reader == "features") {
    mf::read_features(context, path);
  } else if (reader == "dataset") {
    try_dataset(context, path, {});
  } else if (reader == "categories") {
    read_lines(context, path, [](std::string_view) {});
    try_dataset(context, path, {.one_hot = true, .interactions = 2});
  } else if (reader == "samples") {
    read_samples(context, path);
    read_samples(context, path, {.labels_path = path});
  } else if (reader == "weights") {
    read_samples(context, path, {.weight_column = "1"});
  } else if (reader == "sparse") {
    read_samples(context, path,
                 {.encoding = read_samples(context, path, {.keep_sparse = true}).encoding,
                  .keep_sparse = true});
  } else if (reader == "any") {
    inspect(context, path);
  } else if (reader == "npz") {
    communicator_of(context).agree([&] { io::read_npz(path); });
  } else if (reader == "mf-model") {
    try_mf_model(context, path);
  } else if (reader == "mf-history") {
    try_mf_history(context, path);
  } else if (reader == "logreg-model") {
    try_logreg_model(context, path);
  } else if (reader == "mlp-model" || reader == "onnx") {
    try_mlp_model(context, path);
  } else {
    throw std::invalid_argument("there is no reader " + reader);
  }
  return true;
} catch (const Error&) {
  return false;
}

} // namespace talus::test
