#include "core/memory/pages.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace talus {

void prefer_huge_pages(void* memory, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes / page * page, MADV_HUGEPAGE);
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Only aligned memory gets huge pages, and Linux aligns it by itself only since 6.7.
void* map_pages(std::size_t bytes) {
  if (bytes == 0)
    return nullptr;
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const std::size_t slack = bytes >= huge_page ? huge_page : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    throw std::bad_alloc();
  if (slack == 0)
    return mapped;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page;
  std::byte* memory = static_cast<std::byte*>(mapped) + before;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (before > 0)
    munmap(mapped, before);
  munmap(memory + (bytes + page - 1) / page * page, slack - before);
  prefer_huge_pages(memory, bytes);
  return memory;
}

void discard_pages(void* memory, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(memory, bytes / page * page, MADV_DONTNEED);
}

void Unmap::operator()(void* memory) const {
  munmap(memory, bytes);
}

} // namespace talus
