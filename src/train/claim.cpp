#include "core/files/paths.hpp"
#include "train/checkpoint_file.hpp"
#include "train/checkpoint_lock.hpp"

#include <talus/io/files.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace talus {
namespace {

/// A pipe hides the file that it is fed from, and so does a launcher's standard input. That file
/// can be any but a model or a log, in which JSON starts at byte 8 or 0.
void require_not_fed_from(const std::vector<std::string>& inputs, const std::string& output) {
  const bool piped = std::ranges::any_of(
      inputs, [](const std::string& input) { return io::is_stream(io::spelled_as_input(input)); });
  if (!piped || !io::is_present(output) || io::is_stream(output))
    return;
  const std::string head = io::open_input(output).head(10);
  if (!head.empty() && !head.starts_with("{\"event\":") && !head.ends_with("{\""))
    throw OptionError(fmt::format("{}: this is not an earlier model or log, and could be the data "
                                  "that is piped in; remove it, or name another file",
                                  output));
}

} // namespace

CheckpointClaim claim_files(const Context& context, const TrainingFiles& files,
                            const Checkpointing& checkpointing, int patience) {
  const Communicator& comm = communicator_of(context);
  const std::string& path = checkpointing.path;
  const std::string best = patience > 0 && !path.empty() ? path + train::best_suffix : "";
  std::vector<std::string> outputs = files.other_outputs;
  outputs.insert(outputs.begin(), {files.model, path, best});
  check_files(context, files.inputs, outputs, files.log);
  comm.on_root([&] {
    for (const std::string& output : {files.model, files.log})
      require_not_fed_from(files.inputs, output);
  });
  comm.require_same("the checkpoint", path);
  return {std::make_shared<train::CheckpointLock>(comm, path), file_exists(context, path),
          file_exists(context, best)};
}

bool resumes_with_ids(const Context& context, const Checkpointing& checkpointing) {
  const auto options = train::resumed_options(communicator_of(context), checkpointing, {});
  return options && !options->contains(train::without_ids_option);
}

} // namespace talus
