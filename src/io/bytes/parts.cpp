#include "io/bytes/parts.hpp"

#include "core/files/paths.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace talus::io {
namespace {

/// Undoes escapes such as %2F.
std::string unescaped(std::string text) {
  for (std::size_t at = 0; (at = text.find('%', at)) < text.size() && at + 3 <= text.size(); ++at)
    if (unsigned char code = 0;
        std::from_chars(&text[at + 1], &text[at + 3], code, 16).ptr == &text[at + 3])
      text.replace(at, 3, 1, static_cast<char>(code));
  return text;
}

/// These formats keep the files of deleted rows, and only their logs tell which those are.
void refuse_logged_table(const std::string& folder) {
  constexpr std::array logs{std::pair{"_delta_log", "a Delta Lake"}, std::pair{".hoodie", "a Hudi"},
                            std::pair{"metadata/version-hint.text", "an Iceberg"}};
  for (const auto& [log, kind] : logs)
    if (is_present(folder + '/' + log))
      throw Error(fmt::format("{}: this is {} table, whose files may hold deleted rows; write its "
                              "current rows to a new folder, as plain Parquet",
                              folder, kind));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders
void add_parts(const Part& place, std::vector<Part>& parts) {
  if (!is_folder(place.path)) {
    parts.push_back(place);
    return;
  }
  refuse_logged_table(place.path);
  if (resolved(place.path).filename().string().find('=') != std::string::npos)
    refuse_logged_table(place.path + "/..");
  std::vector<std::filesystem::path> paths = list_folder(place.path);
  std::ranges::sort(
      paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename();
    const bool is_key = name.find('=') != std::string::npos && is_folder(path);
    if (name[0] == '.' || (name[0] == '_' && !is_key))
      continue;
    if (!is_key && is_folder(path))
      throw Error(fmt::format("{}: a folder among part files must be named like year=2024; move it "
                              "away, or name the files",
                              path.string()));
    add_parts({path, place.folders + (is_key ? name + '/' : "")}, parts);
  }
}

} // namespace

std::vector<std::pair<std::string, std::string>> Part::keys() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string folder : std::filesystem::path(folders))
    if (const std::size_t equals = folder.find('='); equals != std::string::npos)
      found.emplace_back(unescaped(folder.substr(0, equals)),
                         folder.ends_with("=__HIVE_DEFAULT_PARTITION__")
                             ? ""
                             : unescaped(folder.substr(equals + 1)));
  return found;
}

std::vector<Part> parts_of(const std::vector<std::string>& paths) {
  std::vector<Part> parts;
  for (const std::string& path : paths) {
    const std::size_t before = parts.size();
    add_parts({path}, parts);
    if (parts.size() == before)
      throw Error(fmt::format("{}: the folder has no part files", path));
  }
  for (const Part& part : parts)
    if (!std::ranges::equal(part.keys(), parts[0].keys(),
                            [](const auto& a, const auto& b) { return a.first == b.first; }))
      throw Error(fmt::format("{}: its folders name other columns than those of {}", part.path,
                              parts[0].path));
  return parts;
}

} // namespace talus::io
