#include "logreg/held_out.hpp"

#include "train/assess.hpp"

namespace talus::logreg {

HeldOut::HeldOut(const Context& context, const Dataset& rows, const Schema& schema) {
  const Communicator& comm = communicator_of(context);
  const std::int64_t count = comm.sum(rows.rows());
  rows_ = data::take_rows(comm, rows, {0, comm.is_root() ? count : 0});
  comm.on_root([&] {
    measure_ = schema.blocks() == 1
                   ? make_test_measure(context, rows_)
                   : make_softmax_measure(context, rows_, schema.columns(), schema.blocks());
  });
}

Assessment HeldOut::assess(const Model& model) const {
  Dataset features = rows_;
  const HostVector<double> labels =
      std::exchange(features.labels, std::nullopt).value_or(HostVector<double>());
  const HostVector<double> scores = model.predict(features).scores;
  const std::size_t width = model.intercepts().size();
  std::vector<int> truth(labels.size());
  std::vector<int> predicted(labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const std::span own(&scores(row * width), width);
    truth[row] = std::max(0, static_cast<int>(labels(row)));
    predicted[row] = width == 1 ? static_cast<int>(own[0] > 0)
                                : static_cast<int>(std::ranges::max_element(own) - own.begin());
  }
  return train::assess_classes(Communicator(MPI_COMM_SELF), model.class_names(), truth, predicted);
}

} // namespace talus::logreg
