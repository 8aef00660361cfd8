#pragma once

#include <cstddef>
#include <memory>

namespace talus {

/// Asks for transparent huge pages under memory that is not touched yet. Only a hint.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// Gives the free parts of the heap back to the system, where the C library can.
void trim_heap();

struct Unmap {
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

/// Zeroed memory that costs nothing until it is touched and, unlike the heap's, goes back to
/// the system as soon as it is freed.
template <class T>
using Pages = std::unique_ptr<T[], Unmap>;

void* map_pages(std::size_t bytes);

/// Gives the whole pages among the first `bytes` of some Pages back to the system.
void discard_pages(void* memory, std::size_t bytes);

template <class T>
Pages<T> allocate_pages(std::size_t count) {
  const std::size_t bytes = count * sizeof(T);
  return Pages<T>(static_cast<T*>(map_pages(bytes)), Unmap{bytes});
}

} // namespace talus
