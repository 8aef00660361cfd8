#include "train/stored_options.hpp"

#include <fmt/format.h>

#include <sstream>

namespace talus::train {

void check_table(const Communicator& comm, OptionTable& table) {
  const auto state_of = [](const Option& option) {
    return option.is_open() ? "none" : fmt::format("'{}'", option.get());
  };
  std::string roots;
  for (const Option& option : table)
    roots += state_of(option) + '\0';
  comm.broadcast(roots);
  comm.agree([&] {
    table.check();
    std::istringstream states(roots);
    for (std::string state; const Option& option : table)
      if (std::getline(states, state, '\0');
          option.scope > Scope::rank && state != state_of(option))
        throw OptionError(fmt::format("the ranks disagree on `.{}`: rank 0 has {}, rank {} has {}",
                                      option.member, state, comm.rank(), state_of(option)));
  });
}

io::Metadata words_in(OptionTable& table, Scope least) {
  io::Metadata words;
  for (const Option& option : table)
    if (option.scope >= least)
      words[option.member] = option.get();
  return words;
}

void fill_in(OptionTable& table, const io::Metadata& words, Scope least, bool as_given) {
  for (Option& option : table) {
    const auto word = words.find(option.member);
    if (word == words.end() || option.scope < least || !option.is_open())
      continue;
    if (word->second != option.usual)
      option.fill({word->second});
    if (as_given)
      option.given_names->insert(option.name);
  }
}

std::vector<std::string> split_words(const std::string& text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);)
    words.push_back(word);
  return words;
}

io::Metadata without_chosen(io::Metadata words) {
  for (const std::string& name : split_words(words[chosen_key], ' '))
    words.erase(name);
  return words;
}

std::vector<std::string> unpack(io::Metadata& words, const std::string& name) {
  std::vector<std::string> parts = split_words(words.contains(name) ? words[name] : "", ' ');
  for (const std::string& part : parts)
    if (const std::size_t equals = part.find('='); equals != std::string::npos)
      words[part.substr(0, equals)] = part.substr(equals + 1);
  if (!parts.empty())
    words[name] = parts.front();
  return parts;
}

void add_checkpoint_options(OptionTable& table, Checkpointing& checkpointing) {
  table.section("Checkpoints", Scope::run);
  table.add("checkpoint", &checkpointing.path, "Where to keep the state of training")
      .as(Option::Kind::path);
  table.add("resume", &checkpointing.resume, "Go on from that file, if it exists")
      .as(Option::Kind::flag)
      .needs("checkpoint");
  table.add("checkpoint_interval", &checkpointing.interval_seconds, "Seconds between checkpoints")
      .needs("checkpoint");
}

} // namespace talus::train
