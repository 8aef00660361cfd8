#include <talus/mf/model.hpp>

#include "comm/slices.hpp"
#include "mf/model/model_data.hpp"
#include "mf/options.hpp"

#include <fmt/format.h>

#include <cmath>

namespace talus::mf {
namespace {

data::Ids ids_of(const Communicator& comm, const Factors& given) {
  const std::int64_t count = given.vectors.total_rows;
  if (comm.sum(std::ssize(given.ids)) == 0)
    return data::Ids::numbered(count, 0);
  comm.agree([&] {
    if (given.ids.size() != given.vectors.values.extent(0))
      throw Error("each vector needs one id");
  });
  if (data::number_names(comm, given.ids).ids.count() != count)
    throw Error("an id is given twice");
  return data::Ids::from_slices(comm, given.ids);
}

template <class Scalar>
SideParameters<Scalar> even_share_of(const Communicator& comm, const Factors& given) {
  const HostMatrix<double>& vectors = given.vectors.values;
  SideParameters<Scalar> own;
  comm.agree([&] {
    if (given.biases.size() > 0 && given.biases.size() != vectors.extent(0))
      throw Error("each vector needs one bias");
    own = {HostMatrix<Scalar>("talus::mf::vectors", vectors.extent(0), vectors.extent(1)),
           HostVector<Scalar>("talus::mf::biases", vectors.extent(0))};
    const auto narrow = [](double value) {
      if (!std::isfinite(static_cast<Scalar>(value)))
        throw Error("a factor or a bias is not finite in this precision");
      return static_cast<Scalar>(value);
    };
    std::transform(vectors.data(), vectors.data() + vectors.size(), own.vectors.data(), narrow);
    std::transform(given.biases.data(), given.biases.data() + given.biases.size(),
                   own.biases.data(), narrow);
  });
  const Range share = comm.share(given.vectors.total_rows);
  return {comm::take_rows(comm, own.vectors, share), comm::take_rows(comm, own.biases, share)};
}

} // namespace

Model Model::from_factors(const Context& context, const Factors& rows, const Factors& columns,
                          double mean, double scale, const Options& trained_with) {
  const Communicator& comm = communicator_of(context);
  Options options = trained_with;
  options.rank = rows.vectors.values.extent_int(1);
  comm.require_same("the model", fmt::format("{} {} {}", mean, scale,
                                             name_in(precision_names, options.precision)));
  for (const MatrixSlice& side : {rows.vectors, columns.vectors}) {
    comm::require_consecutive(comm, side);
    if (side.total_rows < 1 || side.total_rows > io::most_indices ||
        side.values.extent_int(1) != options.rank)
      throw Error("a model needs vectors of one length, for at least one row and one column");
  }
  check(context, options);
  if (!std::isfinite(mean) || !std::isnormal(scale))
    throw Error("the mean must be finite, and the scale finite and not zero");
  const auto parameters = [&]<class Scalar>(Scalar) -> Parameters {
    return PerSide<SideParameters<Scalar>>{even_share_of<Scalar>(comm, rows),
                                           even_share_of<Scalar>(comm, columns)};
  };
  return Model(std::make_shared<Data>(
      Data{context, PerSide<data::Ids>{ids_of(comm, rows), ids_of(comm, columns)},
           options.precision == Precision::float32 ? parameters(0.0F) : parameters(0.0),
           options.rank, mean, scale, describe(options)}));
}

} // namespace talus::mf
