#include "train/checkpoint_file.hpp"

#include "core/files/paths.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

namespace talus::train {
namespace {

constexpr io::FileFormat checkpoint_format{"checkpoint", 3};
constexpr std::string_view option_prefix = "option.";
constexpr std::string_view setting_prefix = "setting.";
constexpr std::string_view counter_prefix = "counter.";
constexpr const char* best_step_key = "counter.best_step";

std::string key_of(std::string_view prefix, const std::string& name) {
  return fmt::format("{}{}", prefix, name);
}

void require_shared_place(const Communicator& comm, const std::string& path) {
  constexpr std::array<std::byte, 1> byte{};
  const io::SharedOutput trial(comm, path);
  trial.write({{0, std::span(byte).first(comm.is_root() ? 1 : 0)}});
  trial.read_back();
}

io::Metadata options_in(const io::Metadata& metadata) {
  io::Metadata words;
  for (const auto& [key, value] : metadata)
    if (key.starts_with(option_prefix) || key.starts_with(setting_prefix))
      words[key.substr(key.find('.') + 1)] = value;
  return words;
}

} // namespace

// A checkpoint may be replaced even if it is damaged, so this looks only for its mark.
void require_place_for_checkpoint(const Communicator& comm, const std::string& path) {
  require_shared_place(comm, path);
  comm.on_root([&] {
    if (!io::is_present(path))
      return;
    const io::Descriptor file = io::open_input(path);
    if (file.size() > 0 && io::format_named_in(file) != checkpoint_format.name)
      throw Error(fmt::format("{}: this is not a checkpoint, so it is not replaced by one", path));
  });
}

void write_checkpoint(const Communicator& comm, const CheckpointTarget& target,
                      const RunIdentity& identity, const Counters& counters,
                      std::vector<io::TensorPart> parts) {
  const ProfilingRegion region("talus::train::checkpoint");
  io::Metadata metadata{{"workload", identity.workload}, {"data", identity.data}};
  for (const auto& [name, value] : identity.options)
    metadata[key_of(option_prefix, name)] = value;
  for (const auto& [name, value] : identity.settings)
    metadata[key_of(setting_prefix, name)] = value;
  for (const auto& [name, value] : counters)
    metadata[key_of(counter_prefix, name)] = fmt::to_string(value);
  if (target.best_step)
    metadata[best_step_key] = std::to_string(*target.best_step);
  io::write_tensor_file(comm, target.path, checkpoint_format, std::move(parts), std::move(metadata),
                        io::ReadBack::yes);
}

std::optional<io::Metadata> resumed_options(const Communicator& comm,
                                            const Checkpointing& checkpointing,
                                            const std::string& workload) {
  const std::string& path = checkpointing.path;
  comm.require_same("checkpoints", fmt::format("{} resume={}", path, checkpointing.resume));
  if (!checkpointing.resume || !io::root_finds(comm, path))
    return std::nullopt;
  io::Metadata metadata = io::TensorFile::metadata_of(comm, path, checkpoint_format);
  if (!workload.empty() && metadata["workload"] != workload)
    return std::nullopt;
  return options_in(metadata);
}

std::optional<int> recorded_best_step(const Communicator& comm, const std::string& path) {
  if (!io::root_finds(comm, path))
    return std::nullopt;
  return io::to_integer(io::TensorFile::metadata_of(comm, path, checkpoint_format)[best_step_key]);
}

CheckpointFile::CheckpointFile(const Communicator& comm, const std::string& path)
    : path_(path), file_(comm, path, checkpoint_format) {}

std::unique_ptr<CheckpointFile> CheckpointFile::open(const Communicator& comm,
                                                     const Checkpointing& checkpointing,
                                                     const std::string& workload) {
  const std::string& path = checkpointing.path;
  if (path.empty())
    return nullptr;
  if (!checkpointing.resume || !io::root_finds(comm, path)) {
    require_place_for_checkpoint(comm, path);
    return nullptr;
  }
  require_shared_place(comm, path);
  std::unique_ptr<CheckpointFile> file(new CheckpointFile(comm, path));
  if (file->text_at("workload") != workload)
    file->refuse(fmt::format("is of {}, not of {}", file->text_at("workload"), workload));
  return file;
}

std::unique_ptr<CheckpointFile> CheckpointFile::find(const Communicator& comm,
                                                     const Checkpointing& checkpointing,
                                                     const std::string& suffix,
                                                     const RunIdentity& identity) {
  auto file = open(comm, {checkpointing.path + suffix, true}, identity.workload);
  if (file)
    file->require_identity(identity);
  return file;
}

void CheckpointFile::require_identity(const RunIdentity& identity) const {
  if (text_at("data") != identity.data)
    refuse("was made for other training data");
  io::Metadata then = identity.upgrade(options_in(file_.metadata()));
  then.insert(identity.usual.begin(), identity.usual.end());
  io::Metadata now = identity.options;
  for (const auto& [name, value] : then)
    if (!identity.usual.contains(name) && name != chosen_key) // a fact, or a later Talus's option
      now.emplace(name, "");
  for (const auto& [name, value] : now)
    if (then[name] != value)
      refuse(fmt::format("was made with other options: {} was '{}', and is now '{}'", name,
                         then[name], value));
}

int CheckpointFile::steps_done(const std::string& name, int planned) const {
  const double done = counter(name);
  if (done < 0 || done > planned)
    refuse(fmt::format("has {} {} behind it, and this run is for {}", done, name, planned));
  return static_cast<int>(done);
}

double CheckpointFile::counter(const std::string& name) const {
  const auto number = io::to_number(text_at(key_of(counter_prefix, name)));
  if (!number || std::isnan(*number))
    refuse("was made with other options, and has no " + name);
  return *number;
}

double CheckpointFile::counter(const std::string& name, double otherwise) const {
  return text_at(key_of(counter_prefix, name)).empty() ? otherwise : counter(name);
}

std::string CheckpointFile::text_at(const std::string& key) const {
  const auto found = file_.metadata().find(key);
  return found == file_.metadata().end() ? "" : found->second;
}

void CheckpointFile::refuse(const std::string& cause) const {
  throw Error(fmt::format("{}: the checkpoint {}; to start afresh, remove it", path_, cause));
}

} // namespace talus::train
