// Between parallel regions, GNU OpenMP's threads spin for some milliseconds. Where another program
// wants the same cores, they use up their turns that way, and a small job takes fifty times as
// long. The library has no call to shorten that, and reads its variables before any code of the
// program can set one. So the program answers for the one variable, unless the user has made a
// choice.

#include <cstdlib>
#include <string_view>

extern "C" char* getenv(const char* name) noexcept {
  static char spins[] = "10000"; // a few tenths of a millisecond
  char* value = secure_getenv(name);
  const bool unchosen = value == nullptr && name == std::string_view("GOMP_SPINCOUNT") &&
                        secure_getenv("OMP_WAIT_POLICY") == nullptr;
  return unchosen ? spins : value;
}
