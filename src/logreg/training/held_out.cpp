#include "logreg/training/held_out.hpp"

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
  std::vector<int> truth(labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row)
    truth[row] = std::max(0, static_cast<int>(labels(row)));
  return train::assess_classes(Communicator(MPI_COMM_SELF), model.classes(), truth,
                               likeliest_classes(data_of(model), features));
}

} // namespace talus::logreg
