#include "core/memory/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace talus {

void prefer_huge_pages(void* memory, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes / page * page, MADV_HUGEPAGE);
}

void* map_pages(std::size_t bytes) {
  if (bytes == 0)
    return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::bad_alloc();
  prefer_huge_pages(memory, bytes);
  return memory;
}

void Unmap::operator()(void* memory) const {
  munmap(memory, bytes);
}

} // namespace talus
