#include "io/features/row_list.hpp"

#include "core/kokkos/allocate.hpp"

namespace talus::io {
namespace {

template <class T>
T* drain(PieceList<T>& list, T* out) {
  for (int i = 0; i < list.pieces(); ++i) {
    out = std::ranges::copy(list.piece(i), out).out;
    list.free_piece(i);
  }
  return out;
}

SparseRows join_sparse(std::vector<RowList>& lists, std::int64_t rows, std::int64_t width) {
  std::int64_t entries = 0;
  for (const RowList& list : lists)
    entries += list.values.size();
  SparseRows joined{width, allocate<HostVector<std::int64_t>>("talus::io::offsets", rows + 1),
                    allocate<HostVector<std::int32_t>>("talus::io::indices", entries),
                    allocate<HostVector<double>>("talus::io::values", entries)};
  std::int64_t* offset = joined.offsets.data();
  *offset = 0;
  for (RowList& list : lists) {
    const std::int64_t first = *offset;
    for (const std::int64_t end : list.ends)
      *++offset = first + end;
    drain(list.indices, joined.indices.data() + first);
    drain(list.values, joined.values.data() + first);
  }
  return joined;
}

HostMatrix<double> join_dense(std::vector<RowList>& lists, std::int64_t rows, std::int64_t width) {
  const auto joined = allocate<HostMatrix<double>>("talus::io::features", rows, width);
  double* out = joined.data();
  for (RowList& list : lists)
    out = drain(list.values, out);
  return joined;
}

} // namespace

Dataset join_rows(const Communicator& comm, const std::string& source, std::vector<RowList> lists,
                  Storage storage, bool labelled) {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::vector<LabelList> labels;
  for (RowList& list : lists) {
    rows += list.rows;
    width = std::max(width, list.width);
    labels.push_back(std::move(list.labels));
  }
  width = comm.max(width);
  Dataset data{.features = {}, .source = source};
  const HostVector<double> label_values("talus::io::labels", labelled ? rows : 0);
  comm.agree([&] {
    if (storage == Storage::sparse)
      data.features = join_sparse(lists, rows, width);
    else
      data.features = join_dense(lists, rows, width);
  });
  if (labelled) {
    data.label_names = LabelList::join(comm, source, std::move(labels), label_values.data());
    data.labels = label_values;
  }
  return data;
}

} // namespace talus::io
