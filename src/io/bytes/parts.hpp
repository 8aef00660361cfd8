#pragma once

#include <string>
#include <utility>
#include <vector>

namespace talus::io {

/// One of the files that make up a table.
struct Part {
  std::string path;
  /// Those that it lies in, as in "year=2024/month=3/". Spark and Hive keep columns there.
  std::string folders = {};

  /// The name and the value of each of those columns. A missing value is empty.
  std::vector<std::pair<std::string, std::string>> keys() const;
};

/// The files that `paths` stand for: each itself, or what is in a folder, in the order of the
/// names. Names that start with '.' or '_' are passed over. On this rank alone.
std::vector<Part> parts_of(const std::vector<std::string>& paths);

} // namespace talus::io
