#include "readers.hpp"

#include <talus/runtime/runtime.hpp>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <memory>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  // It never ends, since libFuzzer exits from wherever it likes.
  static const auto* runtime = new talus::Runtime(*argc, *argv, {.threads = 1, .bind = false});
  return runtime != nullptr ? 0 : 1;
}

/// The environment names the reader, and the file that takes each input.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto* context = new talus::Context();
  static const std::string path = std::getenv("FUZZ_FILE");
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  talus::test::try_reader(*context, std::getenv("FUZZ_READER"), path);
  return 0;
}

// NOLINTEND(readability-identifier-naming)
