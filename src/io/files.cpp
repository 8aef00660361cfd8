#include <talus/io/files.hpp>

#include "core/files/paths.hpp"
#include "io/bytes/parts.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/output/text_output.hpp"
#include "io/text/text_spool.hpp"
#include "io/text/text_stream.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace talus {
namespace {

/// `path`, or the data in it.
std::vector<std::string> files_at(const std::string& path) {
  std::vector<std::string> files;
  if (io::is_present(path + "/label.dat")) {
    for (const std::filesystem::path& file : io::list_folder(path))
      if (file.extension() == ".dat" || file.extension() == ".npz")
        files.push_back(file);
  } else {
    for (const io::Part& part : io::parts_of({path}))
      files.push_back(io::spelled_as_input(part.path));
  }
  return files;
}

void require_distinct(const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs) {
  std::vector<std::string> taken;
  for (const std::string& input : inputs) {
    if (io::is_stream(input) && std::ranges::count(inputs, input) > 1)
      throw OptionError(fmt::format("{}: a pipe can be read only once", input));
    std::ranges::move(files_at(input), std::back_inserter(taken));
  }
  for (const std::string& output : outputs) {
    const std::string path = io::spelled_as_output(output);
    io::refresh(path);
    for (const std::string& other : taken)
      if (io::same_file(path, other))
        throw OptionError(fmt::format(
            "{}: this output would overwrite another file of the same run, {}", path, other));
    taken.push_back(path);
  }
}

} // namespace

void check_files(const Context& context, std::vector<std::string> inputs,
                 std::vector<std::string> outputs, const std::string& text_output) {
  std::erase(inputs, "");
  std::erase(outputs, "");
  communicator_of(context).on_root([&] {
    std::vector<std::string> all = outputs;
    all.push_back(text_output);
    io::require_honest_name(text_output);
    require_distinct(inputs, all);
    for (const std::string& input : inputs)
      if (!io::is_stream(input) && !io::is_folder(input))
        io::open_input(input);
    if (!text_output.empty() && !io::is_stream(text_output))
      io::require_replaceable(text_output);
    for (const std::string& file : outputs)
      io::require_replaceable(file);
  });
}

bool file_exists(const Context& context, const std::string& path) {
  return io::root_finds(communicator_of(context), path);
}

void read_lines(const Context& context, const std::string& path,
                const std::function<void(std::string_view)>& visit, const std::string& encoding) {
  const Communicator& comm = communicator_of(context);
  std::unique_ptr<io::TextStream> stream;
  comm.on_root([&] { stream = std::make_unique<io::TextStream>(path, encoding); });
  std::string line;
  std::int64_t number = 1;
  for (char last = '\n';;) {
    std::string piece;
    comm.on_root([&] { piece = stream->read(); });
    comm.broadcast(piece);
    if (piece.empty())
      break;
    for (const char c : piece) {
      if (c != '\n' && c != '\r') {
        line += c;
      } else if (c == '\r' || last != '\r') {
        visit(std::exchange(line, {}));
        ++number;
      }
      last = c;
    }
    if (std::ssize(line) > io::longest_line)
      throw Error(fmt::format("{}:{}: this line is too long", path, number));
  }
  if (!line.empty())
    visit(line);
}

void write_text(const Context& context, const std::string& path, std::string_view text) {
  io::TextOutput output(communicator_of(context), path);
  output.append(text);
  output.commit();
}

} // namespace talus
