#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <new>
#include <string_view>

namespace talus {
namespace {

/// One starts a word, unlike a backtick in the user's data, which messages put in quotes.
std::size_t find_mention(std::string_view text) {
  std::size_t at = text.find("`.");
  while (at != std::string_view::npos && at > 0 && text[at - 1] != ' ')
    at = text.find("`.", at + 1);
  return at;
}

} // namespace

std::string spell_options(std::string_view text,
                          const std::function<std::string(const OptionMention&)>& spell) {
  constexpr std::string_view equals = " = ";
  std::string result;
  for (std::size_t begin = 0; (begin = find_mention(text)) != std::string_view::npos;) {
    const std::size_t end = text.find('`', begin + 1);
    if (end == std::string_view::npos)
      break;
    const std::string_view mention = text.substr(begin + 2, end - begin - 2);
    const std::string_view name = mention.substr(0, mention.find(equals));
    const std::string_view value =
        mention.substr(std::min(name.size() + equals.size(), mention.size()));
    result.append(text.substr(0, begin)).append(spell({std::string(name), std::string(value)}));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    const bool is_c1 = code >= 0x80 && code < 0xa0 && result.ends_with('\xc2');
    if (is_c1)
      result.pop_back();
    if (is_c1 || code == 0x7f) // JSON has these raw, and must stay JSON
      result += fmt::format("\\u{:04x}", code);
    else if (code < ' ' && kept.find(c) == std::string_view::npos)
      result += fmt::format("\\x{:02x}", code);
    else
      result += c;
  }
  return result;
}

std::vector<OptionMention> Error::options() const {
  std::vector<OptionMention> found;
  spell_options(what(),
                [&](const OptionMention& option) { return found.emplace_back(option).name; });
  return found;
}

// Kokkos throws a plain runtime_error, whose words differ between versions.
std::string explain(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return "out of memory; use more nodes";
  const std::string_view text = error.what();
  const auto has = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (!text.starts_with("Kokkos") || !has("failed to allocate"))
    return std::string(text);
  const std::string_view cause = text.substr(0, text.find('\n'));
  if ((has("Cuda") || has("HIP") || has("SYCLDevice")) && !has("Pinned"))
    return fmt::format("the GPU is out of memory; use more GPUs, one rank for each, a smaller "
                       "model or batch, or a CPU build ({})",
                       cause);
  return fmt::format("out of memory; use more nodes ({})", cause);
}

} // namespace talus
