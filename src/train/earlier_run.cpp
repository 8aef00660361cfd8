#include "train/earlier_run.hpp"

#include <sstream>

namespace talus::train {

std::vector<std::string> split_words(const std::string& text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);)
    words.push_back(word);
  return words;
}

void EarlierRun::unpack(const std::string& name) {
  const std::vector<std::string> parts = split_words(word(name), ' ');
  for (const std::string& part : parts)
    if (const std::size_t equals = part.find('='); equals != std::string::npos)
      words_[part.substr(0, equals)] = part.substr(equals + 1);
  if (!parts.empty())
    words_[name] = parts.front();
}

void EarlierRun::forget_chosen() {
  for (const std::string& name : split_words(word(chosen_key), ' '))
    words_.erase(name);
}

std::string EarlierRun::word(const std::string& name) const {
  const auto found = words_.find(name);
  return found == words_.end() ? "" : found->second;
}

std::string standardize_word(std::optional<bool> standardize) {
  if (!standardize)
    return "measurements";
  return *standardize ? "true" : "false";
}

std::optional<bool> standardize_of(const std::string& word) {
  return word == standardize_word(std::nullopt) ? std::nullopt : std::optional(word == "true");
}

} // namespace talus::train
