#include "mf/model/sparse_tensors.hpp"

#include <algorithm>

namespace talus::mf {

SparsePattern SparsePattern::read(const io::TensorFile& file, const std::string& prefix,
                                  std::int64_t rows, Range own, std::int64_t width) {
  SparsePattern pattern{
      std::vector<std::int64_t>(own.size() + 1), {}, {}, file.info(prefix + "columns").elements()};
  std::vector<std::int64_t>& offsets = pattern.offsets;
  file.read(prefix + "offsets", {rows + 1}, own.begin, std::span(offsets));
  if (!std::ranges::is_sorted(offsets) || offsets.front() < 0 || offsets.back() > pattern.total)
    file.fail_as_damaged("its tensors do not fit together");
  pattern.cells = {offsets.front(), offsets.back()};
  pattern.columns = pattern.read_values<io::Index>(file, prefix + "columns");
  for (std::int64_t& offset : offsets)
    offset -= pattern.cells.begin;
  for (std::int64_t i = 0; i < own.size(); ++i)
    if (const auto row =
            std::span(pattern.columns).subspan(offsets[i], offsets[i + 1] - offsets[i]);
        !std::ranges::is_sorted(row) || (!row.empty() && row.back() >= width))
      file.fail_as_damaged("its items are not those of the model");
  return pattern;
}

// Each row brings its end, and rank 0 the start of all.
SparseTensors::SparseTensors(const Communicator& comm, std::int64_t rows,
                             const std::vector<std::int64_t>& offsets)
    : rows_(rows), end_row_(comm.share(rows).end), first_(comm.sum_before(offsets.back())),
      total_(comm.sum(offsets.back())),
      ends_(offsets.begin() + (comm.is_root() ? 0 : 1), offsets.end()) {
  for (std::int64_t& end : ends_)
    end += first_;
}

void SparseTensors::add_pattern(const std::string& prefix, std::span<const io::Index> columns,
                                std::vector<io::TensorPart>& parts) const {
  parts.push_back(io::tensor_part<std::int64_t>(prefix + "offsets", {rows_ + 1},
                                                end_row_ + 1 - std::ssize(ends_), ends_));
  parts.push_back(values(prefix + "columns", columns));
}

} // namespace talus::mf
