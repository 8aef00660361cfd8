#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace talus {

/// An option that a message or a note is about. The text has it as `.header` or `.header = 1`,
/// with the backticks, where the name is that of the member, argument or function in this API.
struct OptionMention {
  std::string name;
  std::string value = {}; ///< that the text suggests, if any
};

/// `text` with each option as a front end spells it, such as "--header 1".
std::string spell_options(std::string_view text,
                          const std::function<std::string(const OptionMention&)>& spell);

/// `text` with its control characters escaped, apart from those that are `kept`. Print the names,
/// labels and ids of a file through this, since a terminal would obey them.
std::string printable(std::string_view text, std::string_view kept = "\n\t");

/// The message of `error`. If that is a lack of host or device memory, it also gives the remedy.
std::string explain(const std::exception& error);

/// A failure that every rank of the call throws alike, with the same message.
/// Any other exception may be on one rank alone; end the job with MPI_Abort.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;

  /// Those that the message names, in its order.
  std::vector<OptionMention> options() const;
};

/// An option is out of range, or contradicts another.
class OptionError : public Error {
public:
  using Error::Error;
};

/// A peer has stopped answering. Unlike an Error, this is thrown only on the ranks that waited.
class PeerTimeout : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace talus
