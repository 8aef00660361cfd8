#include "io/bytes/output_file.hpp"

#include "core/files/paths.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include <cstdio>

namespace talus::io {

namespace fs = std::filesystem;

namespace {

void rename_output(const fs::path& from, const fs::path& to, const std::string& shown_name) {
  if (std::rename(from.c_str(), to.c_str()) != 0)
    fail_on_file(shown_name, "write", errno);
}

/// Makes new names last through a crash. Not every file system can, and either file is whole.
void flush_folder(const fs::path& path) {
  if (const int folder = open(path.c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

} // namespace

OutputFile::OutputFile(const std::string& path, const std::string& kin) {
  if (io::is_stream(path)) {
    stream_ =
        is_standard_output(path) ? Descriptor::standard_output() : Descriptor(path, O_WRONLY, path);
    return;
  }
  target_ = resolved(path);
  std::error_code ignored;
  const fs::file_status old = fs::status(target_, ignored);
  if (fs::is_directory(old) || !target_.has_filename())
    fail_on_file(path, "write", EISDIR);
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT)
    fail_on_file(path, "write", errno);
  temporary_ = Temporary::make(target_, path);
  if (const fs::file_status like = fs::exists(old) ? old : fs::status(kin, ignored);
      fs::exists(like))
    fs::permissions(temporary_path(), like.permissions(), ignored);
}

void OutputFile::commit() {
  if (!temporary_)
    return;
  descriptor().flush();
  rename_output(temporary_path(), target_, descriptor().name());
  flush_folder(target_.parent_path());
}

void OutputSet::add(OutputFile file) {
  if (!file.temporary_)
    return;
  file.descriptor().flush();
  files_.push_back(std::move(file));
}

void OutputSet::commit() {
  move_all(files_.size() == 1 ? 0 : files_.size());
}

void OutputSet::commit_keeping_last() {
  move_all(files_.size() - 1);
}

// A failure undoes the moves in reverse.
void OutputSet::move_all(std::size_t vacated) {
  struct Move {
    fs::path from;
    fs::path to;
    std::string shown_name;
  };
  std::vector<std::unique_ptr<Temporary>> old_files;
  std::vector<Move> moves;
  for (const OutputFile& file : std::span(files_).first(vacated))
    if (const std::string& name = file.descriptor().name(); is_present(file.target_))
      moves.push_back({file.target_,
                       old_files.emplace_back(Temporary::make(file.target_, name))->path(), name});
  for (const OutputFile& file : files_)
    moves.push_back({file.temporary_path(), file.target_, file.descriptor().name()});

  std::size_t done = 0;
  try {
    for (; done < moves.size(); ++done)
      rename_output(moves[done].from, moves[done].to, moves[done].shown_name);
  } catch (const Error&) {
    while (done-- > 0)
      rename_output(moves[done].to, moves[done].from, moves[done].shown_name);
    throw;
  }
  for (const OutputFile& file : files_)
    flush_folder(file.target_.parent_path());
}

OutputFolder::OutputFolder(const std::string& path) : target_((resolved(path) / "").parent_path()) {
  if (is_present(target_) && !(is_folder(target_) && list_folder(path).empty()))
    throw Error(fmt::format("{}: this exists already; remove it, or name a new folder", path));
  make_folder(target_.parent_path(), path);
  temporary_ = Temporary::make(target_, path);
  make_folder(temporary_path(), path);
}

void OutputFolder::commit() {
  flush_folder(temporary_path());
  rename_output(temporary_path(), target_, temporary_->descriptor().name());
  flush_folder(target_.parent_path());
}

void make_folder(const fs::path& path, const std::string& shown_name) {
  refresh(path);
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    fail_on_file(shown_name, "make this folder", error.value());
}

void require_honest_name(const std::string& path) {
  for (const char* ending : {".parquet", ".pq", ".feather", ".arrow", ".orc", ".avro", ".xlsx",
                             ".xls", ".ods", ".gz", ".bz2", ".xz", ".zst", ".zip"})
    if (strcasecmp(fs::path(path).extension().c_str(), ending) == 0)
      throw OptionError(
          fmt::format("{}: Talus does not write {} files; end the name in .csv", path, ending));
}

void require_no_stream(const std::string& path) {
  if (is_stream(path))
    throw Error(fmt::format("{}: cannot write: this output must be a regular file", path));
}

void require_replaceable(const std::string& path) {
  require_no_stream(path);
  OutputFile(path).descriptor().write("\n");
}

} // namespace talus::io
