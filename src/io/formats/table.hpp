#pragma once

#include "comm/communicator.hpp"
#include "io/text/header.hpp"

#include <talus/core/error.hpp>
#include <talus/io/frame.hpp>

#include <algorithm>
#include <memory>
#include <optional>

// What delimited text, Parquet and frames all give: named, typed columns.
namespace talus::io {

enum class Type : std::uint8_t {
  text, ///< the only one from which a reader infers more
  number,
  boolean,
  time,   ///< in days since the start of 1970
  list,   ///< which has no single value, and reads as missing
  vector, ///< Spark's, likewise
};

struct Column {
  std::string name; ///< may be empty
  Type type = Type::text;
  bool is_category = false; ///< by the format's word, whatever the values look like
  bool is_index = false;    ///< likewise
  bool is_key = false;      ///< whether its values are in the names of folders
  double ticks_per_day = 0; ///< of a duration, whose numbers are days

  bool has_numbers() const { return type >= Type::number && type <= Type::time; }
};

/// How a reader wants a column. Text stays text under each.
enum class Use : std::uint8_t {
  none,
  number,
  name,     ///< spelled, as an id must be
  category, ///< likewise, and in the first column, it may start like a comment
};

/// One thread's rows, which come in batches.
class Rows {
public:
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  /// Goes to the next row, which is the first at first. False after the last.
  bool next() {
    first_ += width_;
    if (left_ == 0) {
      first_ = 0;
      left_ = fill();
    }
    if (left_ == 0)
      return false;
    --left_;
    return true;
  }

  // About the current row. They last until the next.

  /// Empty for a null.
  std::string_view text(std::size_t column) const { return texts_[first_ + column]; }
  std::span<const std::string_view> texts() const { return {texts_.data() + first_, width_}; }
  /// Of a column that has numbers. NaN for a null.
  double number(std::size_t column) const { return numbers_[first_ + column]; }

  std::size_t left_in_batch() const { return left_; }

protected:
  explicit Rows(std::size_t width)
      : width_(width),
        capacity_(std::clamp<std::size_t>(2048 / std::max<std::size_t>(width, 1), 1, 256)),
        texts_(capacity_ * width) {}

  /// Puts up to `capacity_` rows into the two lists, one after another, and returns their count.
  virtual std::size_t fill() = 0;

  std::size_t width_;
  std::size_t capacity_;
  std::vector<std::string_view> texts_;
  std::vector<double> numbers_;

private:
  std::size_t first_ = 0;
  std::size_t left_ = 0;
};

/// The members are the same on all ranks, but for `own_rows`.
class Table {
public:
  using Reader = std::function<void(int thread, Rows&)>;

  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  /// Gives consecutive rows to the host threads of the ranks, and calls `reader` on each. It may
  /// start over. A LineError becomes an Error about its row, on every rank. Without `uses`, rows of
  /// text may have any length. Returns notes on what was passed over. Collective.
  virtual std::vector<std::string> read(const std::vector<Use>& uses,
                                        const Reader& reader) const = 0;

  /// As an option could give it: the column's name, or else its number from 1.
  std::string name_of(std::size_t column) const;

  /// The column that `name` means: a number from 1, or a name in any letter case.
  std::size_t locate(const std::string& name) const;

  /// Throws an Error about the top of the table.
  [[noreturn]] void fail(std::string_view cause) const;

  const Communicator& comm;
  std::string source;      ///< for messages
  std::string top;         ///< likewise, with the line of any header
  std::string format;      ///< as in "parquet"
  std::string description; ///< how it is written, in words
  std::vector<Column> columns;
  bool has_header = true;
  bool marks_gaps = false;       ///< whether a word such as NA may stand for a missing one
  bool is_cut_at_commas = false; ///< which makes decimal commas unlikely
  bool is_ragged = false;        ///< as in Dialect
  bool has_row_names = false;    ///< likewise
  std::optional<Decimal> decimal = Decimal::point;
  std::vector<Fields> first_rows;
  std::optional<std::int64_t> own_rows; ///< if that is known before reading
  std::vector<std::string> notes;

protected:
  Table(const Communicator& comm, const std::string& source, std::string format)
      : comm(comm), source(source), top(source), format(std::move(format)) {}
};

class TextFile;
struct Part;

// Each is collective, and its arguments must outlive its result.

std::unique_ptr<Table> open_delimited(const Communicator& comm, const TextFile& file,
                                      const HeaderHints& hints);

/// Every rank must see all `parts`. Throws if this build lacks Apache Arrow.
std::unique_ptr<Table> open_parquet(const Communicator& comm, const std::string& source,
                                    const std::vector<Part>& parts);

std::unique_ptr<Table> open_frame(const Communicator& comm, const Frame& frame);

} // namespace talus::io
