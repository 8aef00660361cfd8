#include "io/arrow/parquet_column.hpp"

#include "core/util/half.hpp"
#include "io/text/values.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace talus::io {
namespace {

using parquet::LogicalType;

/// How many of a column's units make a day. 0 unless it holds times.
double units_in_day(const LogicalType& type) {
  if (!type.is_timestamp() && !type.is_time())
    return type.is_date() ? 1 : 0;
  const auto unit = type.is_time()
                        ? static_cast<const parquet::TimeLogicalType&>(type).time_unit()
                        : static_cast<const parquet::TimestampLogicalType&>(type).time_unit();
  if (unit == LogicalType::TimeUnit::MILLIS)
    return 86'400e3;
  return unit == LogicalType::TimeUnit::MICROS ? 86'400e6 : 86'400e9;
}

} // namespace

template <class T>
void ParquetColumn::add_number(T value) {
  if (as_numbers_) {
    numbers_.back() = static_cast<double>(value);
    return;
  }
  std::array<char, 32> digits{};
  text_.append(digits.data(),
               std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

template <class Reader, class Add>
void ParquetColumn::read_values(std::int64_t rows, Add add) {
  const std::int16_t present = reader_->descr()->max_definition_level();
  std::vector<std::int16_t> levels(rows, present);
  const auto values = std::make_unique<typename Reader::T[]>(rows);
  while (rows > 0) { // a batch ends with its page, and bytes last no longer
    std::int64_t stored = 0;
    const std::int64_t count = static_cast<Reader&>(*reader_).ReadBatch(
        rows, levels.data(), nullptr, values.get(), &stored);
    if (count <= 0)
      throw parquet::ParquetException("a column has fewer rows than the footer declares");
    for (std::int64_t i = 0, next = 0; i < count; ++i) {
      numbers_.push_back(NAN);
      if (levels[i] == present && next < stored)
        add(values[next++]);
      ends_.push_back(text_.size());
    }
    rows -= count;
  }
}

template <class Reader>
void ParquetColumn::read_integers(std::int64_t rows) {
  const LogicalType& type = *reader_->descr()->logical_type();
  const double in_day = units_in_day(type);
  const bool is_unsigned =
      type.is_int() && !static_cast<const parquet::IntLogicalType&>(type).is_signed();
  const int decimals = type.is_decimal() ? reader_->descr()->type_scale() : 0;
  read_values<Reader>(rows, [&]<class T>(T value) {
    if (in_day > 0)
      text_ += time_text(static_cast<double>(value) / in_day);
    else if (decimals > 0)
      add_number(static_cast<double>(value) / std::pow(10.0, decimals));
    else if (is_unsigned)
      add_number(static_cast<std::make_unsigned_t<T>>(value));
    else
      add_number(value);
  });
}

template <class Reader>
void ParquetColumn::read_floats(std::int64_t rows) {
  read_values<Reader>(rows, [&](auto value) {
    // pandas makes floats of ids once one is missing, and 100000 must not become 1e+05.
    if (value == std::floor(value) && std::fabs(value) < 0x1p53)
      add_number(static_cast<std::int64_t>(value));
    else if (!std::isnan(value))
      add_number(value);
  });
}

void ParquetColumn::add_bytes(std::string_view bytes) {
  const LogicalType& type = *reader_->descr()->logical_type();
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
  if (type.is_decimal() && !bytes.empty()) { // in two's complement, with the high byte first
    double value = byte(0) - (byte(0) < 0x80 ? 0 : 0x100);
    for (std::size_t i = 1; i < bytes.size(); ++i)
      value = value * 0x100 + byte(i);
    if (reader_->descr()->type_scale() == 0 && std::fabs(value) < 0x1p53)
      add_number(static_cast<std::int64_t>(value));
    else
      add_number(value / std::pow(10.0, reader_->descr()->type_scale()));
  } else if (type.is_float16() && bytes.size() == 2) {
    add_number(static_cast<float>(Half{static_cast<std::uint16_t>(byte(0) | byte(1) << 8)}));
  } else if (type.is_UUID()) {
    for (std::size_t i = 0; i < bytes.size(); ++i)
      text_ += fmt::format("{}{:02x}", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", byte(i));
  } else {
    text_ += bytes;
  }
}

void ParquetColumn::read(std::int64_t rows) {
  const bool nested = is_nested(*reader_->descr());
  text_.clear();
  ends_.assign(nested ? rows + 1 : 1, 0);
  numbers_.assign(nested ? rows : 0, NAN);
  const auto add_at = [&](const std::uint8_t* bytes, std::size_t length) {
    add_bytes({reinterpret_cast<const char*>(bytes), length});
  };
  switch (nested ? parquet::Type::UNDEFINED : reader_->type()) {
  case parquet::Type::BOOLEAN:
    read_values<parquet::BoolReader>(rows, [&](bool x) { text_ += x ? "True" : "False"; });
    break;
  case parquet::Type::INT32:
    read_integers<parquet::Int32Reader>(rows);
    break;
  case parquet::Type::INT64:
    read_integers<parquet::Int64Reader>(rows);
    break;
  case parquet::Type::INT96: // Spark's times
    read_values<parquet::Int96Reader>(rows, [&](const parquet::Int96& x) {
      text_ += time_text(static_cast<double>(parquet::Int96GetSeconds(x)) / 86'400);
    });
    break;
  case parquet::Type::FLOAT:
    read_floats<parquet::FloatReader>(rows);
    break;
  case parquet::Type::DOUBLE:
    read_floats<parquet::DoubleReader>(rows);
    break;
  case parquet::Type::BYTE_ARRAY:
    read_values<parquet::ByteArrayReader>(
        rows, [&](const parquet::ByteArray& x) { add_at(x.ptr, x.len); });
    break;
  case parquet::Type::FIXED_LEN_BYTE_ARRAY:
    read_values<parquet::FixedLenByteArrayReader>(
        rows, [&](const parquet::FLBA& x) { add_at(x.ptr, reader_->descr()->type_length()); });
    break;
  default:
    return;
  }
}

} // namespace talus::io
