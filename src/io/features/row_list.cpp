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

template <class T>
HostMatrix<T> join_dense(std::vector<RowList>& lists, PieceList<T> RowList::* values,
                         std::int64_t rows, std::int64_t width) {
  const auto joined = allocate<HostMatrix<T>>("talus::io::features", rows, width);
  T* out = joined.data();
  for (RowList& list : lists)
    out = drain(list.*values, out);
  return joined;
}

} // namespace

Table join_rows(const Communicator& comm, const std::string& source, std::vector<RowList> lists,
                Storage storage, std::size_t label_columns) {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::vector<LabelList> labels;
  for (RowList& list : lists) {
    rows += list.rows;
    width = std::max(width, list.width);
    labels.push_back(std::move(list.labels));
  }
  width = comm.max(width);
  Table data{.features = {}, .source = source};
  comm.agree([&] {
    data.labels = HostMatrix<double>("talus::io::labels", rows, label_columns);
    if (storage == Storage::sparse)
      data.features = join_sparse(lists, rows, width);
    else if (storage == Storage::floats)
      data.features = join_dense(lists, &RowList::floats, rows, width);
    else
      data.features = join_dense(lists, &RowList::values, rows, width);
  });
  if (label_columns > 0)
    data.label_names = LabelList::join(comm, source, std::move(labels), data.labels.data());
  return data;
}

} // namespace talus::io
