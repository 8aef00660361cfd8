#pragma once

#include "io/tensors/tensor_file.hpp"
#include "io/text/index.hpp"

// The tensors `offsets` and `columns` of a sparse matrix whose rows are spread evenly over the
// ranks. Their names follow a `prefix`.
namespace talus::mf {

/// This rank's rows, which start at offset 0.
struct SparsePattern {
  std::vector<std::int64_t> offsets;
  std::vector<io::Index> columns;
  Range cells;            ///< its place among those of all ranks
  std::int64_t total = 0; ///< of those

  /// Throws an Error unless each row has ascending columns below `width`. Not collective.
  static SparsePattern read(const io::TensorFile& file, const std::string& prefix,
                            std::int64_t rows, Range own, std::int64_t width);

  /// A value for each cell.
  template <class Value>
  std::vector<Value> read_values(const io::TensorFile& file, const std::string& name) const {
    std::vector<Value> values(cells.size());
    file.read(name, {total}, cells.begin, std::span(values));
    return values;
  }
};

/// The parts to write point into this object, and into the arrays that it is given.
class SparseTensors {
public:
  /// Collective.
  SparseTensors(const Communicator& comm, std::int64_t rows,
                const std::vector<std::int64_t>& offsets);

  void add_pattern(const std::string& prefix, std::span<const io::Index> columns,
                   std::vector<io::TensorPart>& parts) const;
  template <class Value>
  io::TensorPart values(const std::string& name, std::span<const Value> own) const {
    return io::tensor_part<Value>(name, {total_}, first_, own);
  }

private:
  std::int64_t rows_;
  std::int64_t end_row_;
  std::int64_t first_;
  std::int64_t total_;
  std::vector<std::int64_t> ends_;
};

} // namespace talus::mf
