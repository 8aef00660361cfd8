// The `talus` of a CUDA build, which starts the real program beside it.
//
// Kokkos links to the GPU's driver, so on a login node without one the system would refuse to load
// the program at all. The toolkit's stub then stands in: help works, and training explains itself.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

int main(int /*argc*/, char** argv) {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    const char* path = std::getenv("LD_LIBRARY_PATH");
    const std::string before = path != nullptr && *path != '\0' ? std::string(path) + ':' : "";
    setenv("LD_LIBRARY_PATH", (before + (folder / TALUS_STUB_FOLDER).string()).c_str(), 1);
  }
  const std::string program = folder / "talus-cuda";
  execv(program.c_str(), argv);
  std::perror(("talus: error: " + program).c_str());
  return EXIT_FAILURE;
}
