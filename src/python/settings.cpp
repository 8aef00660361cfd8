#include "settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace talus::python {

std::string with_parameters(std::string_view text) {
  static const std::map<std::string, std::string> names{{"dropped_columns", "drop"},
                                                        {"every", "test_every"},
                                                        {"fold_in", "fold_in()"},
                                                        {"fraction", "test_fraction"},
                                                        {"label_column", "label"},
                                                        {"labels_path", "y"},
                                                        {"lambda", "l2"},
                                                        {"method", "preset"},
                                                        {"numeric_columns", "numeric"},
                                                        {"repeats", "duplicates"},
                                                        {"timeout_seconds", "timeout"},
                                                        {"weight_column", "weights"}};
  std::string spelled = spell_options(printable(text), [](const OptionMention& option) {
    const auto& [own, value] = option;
    std::string name = names.contains(own) ? names.at(own) : own;
    if (value.empty())
      return name;
    if (name == "header" || value == "false")
      return fmt::format("{}={}", name, value == "0" || value == "false" ? "False" : "True");
    const bool is_number = value.find_first_not_of("0123456789") == std::string::npos;
    return fmt::format("{0}={1}{2}{1}", name, is_number ? "" : "'", value);
  });
  return spelled.starts_with("lambda must") ? spelled.replace(0, 6, "l2") : spelled;
}

OptionNames Settings::given() const {
  OptionNames names;
  for (const auto [name, value] : values_)
    if (const auto text = nb::cast<std::string>(name);
        !value.is_none() && text != "threads" && text != "verbose") // which ranks may differ in
      names.insert(text == "l2" ? "lambda" : text);
  return names;
}

void Settings::read_text(TextOptions& text, Missing& missing) const {
  read("delimiter", text.delimiter);
  read("header", text.header);
  read("skip_lines", text.skip_lines);
  choose("quotes", quotes_names, text.quotes);
  choose("decimal", std::array{"point", "comma"}, text.decimal);
  read("encoding", text.encoding);
  choose("missing", missing_names, missing);
}

Checkpointing Settings::checkpointing() const {
  Checkpointing checkpointing;
  read("checkpoint", checkpointing.path);
  read("resume", checkpointing.resume);
  read("checkpoint_interval", checkpointing.interval_seconds);
  if (checkpointing.resume && checkpointing.path.empty())
    throw OptionError("`.resume` needs `.checkpoint`");
  return checkpointing;
}

std::optional<Split> Settings::split() const {
  if (!has("test_fraction") && !has("test_every") && !has("split"))
    return std::nullopt;
  Split split;
  choose("split", std::array{"random", "time", "last"}, split.rule);
  if (!has("test_every") && split.rule != SplitRule::last)
    split.fraction = 0.2;
  read("test_fraction", split.fraction);
  read("test_every", split.every);
  read("test_seed", split.seed);
  if (has("test_every") && split.every < 2)
    refuse("test_every", "at least 2");
  return split;
}

std::size_t Settings::place_among(const char* name, std::span<const char* const> words) const {
  std::string word;
  const auto found =
      nb::try_cast(values_[name], word) ? std::ranges::find(words, word) : words.end();
  if (found == words.end())
    refuse(name, fmt::format("one of '{}'", fmt::join(words, "', '")));
  return found - words.begin();
}

void Settings::refuse(const char* name, const std::string& expected) const {
  throw OptionError(
      fmt::format("`.{}` must be {}, but is {}", name, expected, nb::repr(values_[name]).c_str()));
}

} // namespace talus::python
