#pragma once

#include "comm/communicator.hpp"
#include "core/kokkos/backend_traits.hpp"

#include <talus/core/error.hpp>
#include <talus/io/ratings.hpp>
#include <talus/runtime/context.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

namespace talus::test {

using testing::HasSubstr;

/// Row id, column id, value.
using Triple = std::tuple<std::string, std::string, double>;

/// A test on all ranks, with a scratch folder that they share.
class Parallel : public testing::Test {
public:
  Parallel();
  ~Parallel() override;

  std::string path(const std::string& name) const { return folder / name; }
  /// Returns the path. Collective.
  std::string write(const std::string& name, const std::string& content) const;
  Ratings ratings_from(const std::string& content, const ReadOptions& options = {}) const;

  /// The entries of all ranks, in order. Collective.
  std::vector<Triple> triples_of(const Ratings& ratings) const;

  Context context;
  const Communicator& comm = communicator_of(context);
  std::filesystem::path folder;
};

/// `context` with a GPU's kernels, even on a CPU.
Context gpu_shaped(const Context& context, MessagePath messages);
/// One for each way that messages can go here.
std::vector<Context> gpu_shapes(const Context& context);
/// `context`, and then `gpu_shapes`.
std::vector<Context> all_shapes(const Context& context);

std::string contents_of(const std::string& path);

/// The message of the Error that `action` throws.
std::string error_of(const std::function<void()>& action);

/// A copy in the backend's memory, and one back, each a new allocation even on a CPU.
template <class T>
Vector<T> to_device(const std::vector<T>& values) {
  const Vector<T> device("talus::test::values", values.size());
  Kokkos::deep_copy(device, HostVector<const T>(values.data(), values.size()));
  return device;
}

template <class T>
std::vector<T> to_host(const Vector<T>& device) {
  return copy_to_host(ExecutionSpace(), device);
}

} // namespace talus::test
