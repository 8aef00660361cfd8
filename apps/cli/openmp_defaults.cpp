// Between parallel regions, GNU OpenMP's threads spin for some milliseconds. Where another program
// wants the same cores, they use up their turns that way, and a small job takes fifty times as
// long. The library has no call to shorten that, and reads its variables before any code of the
// program can set one. So the program answers for the one variable, unless the user has made a
// choice.

#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace {

char* find_variable(const char* name) {
  const std::size_t length = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
      return *entry + length + 1;
  return nullptr;
}

} // namespace

extern "C" char* getenv(const char* name) noexcept {
  static char spins[] = "10000"; // a few tenths of a millisecond
  char* value = find_variable(name);
  const bool unchosen = value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 &&
                        find_variable("OMP_WAIT_POLICY") == nullptr;
  return unchosen ? spins : value;
}
