#pragma once

#include <stdexcept>

namespace talus {

/// A failure that every rank of the call throws alike, with the same message.
/// Any other exception may be on one rank alone; end the job with MPI_Abort.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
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
