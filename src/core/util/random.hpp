#pragma once

#include "core/util/hash.hpp"

#include <cmath>
#include <cstdint>

namespace talus {

/// What a stream of random numbers is for. Append only: the values decide users' results.
enum class Purpose : std::uint8_t {
  row_factors,
  column_factors,
  block_order,
  entry_order,
  generated_ratings,
  network_weights,
  batch_order,
  gradient_code,
  stragglers,
  generated_classes,
  entry_windows,
  test_split,
  negative_samples,
  search_candidates,
  validation_split,
  dropout,
  kept_rows,
};

/// A stream that is a function of (seed, purpose, indices), never of the thread that draws it.
class Random {
public:
  KOKKOS_INLINE_FUNCTION Random(std::uint64_t seed, Purpose purpose)
      : state_(mix(mix(seed + golden_ratio) + static_cast<std::uint64_t>(purpose))) {}

  /// An independent stream for each `index`.
  KOKKOS_INLINE_FUNCTION Random at(std::uint64_t index) const {
    Random child = *this;
    child.state_ = mix(state_ ^ mix(index + golden_ratio));
    return child;
  }

  /// This stream as it will be after `draws` calls of `bits`.
  KOKKOS_INLINE_FUNCTION Random after(std::uint64_t draws) const {
    Random later = *this;
    later.state_ += draws * golden_ratio;
    return later;
  }

  KOKKOS_INLINE_FUNCTION std::uint64_t bits() { return mix(state_ += golden_ratio); }

  /// Uniform on 0 .. bound - 1, with a bias below bound / 2^32.
  KOKKOS_INLINE_FUNCTION std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>(((bits() >> 32) * bound) >> 32);
  }

  /// Uniform on [0, 1).
  KOKKOS_INLINE_FUNCTION double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }

  KOKKOS_INLINE_FUNCTION double normal() {
    constexpr double turn = 6.283185307179586;
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(turn * uniform());
  }

private:
  std::uint64_t state_;
};

/// A pseudo-random order of 0 .. size - 1 that needs no table: a Feistel network on the next
/// power of two, applied until the result is in range. Default-constructed, it is the identity.
class Permutation {
public:
  Permutation() = default;

  KOKKOS_INLINE_FUNCTION Permutation(std::uint64_t size, std::uint64_t key)
      : size_(size), key_(key) {
    int width = 0;
    while ((std::uint64_t{1} << width) < size)
      ++width;
    masks_[0] = (std::uint64_t{1} << (width / 2)) - 1;
    masks_[1] = (std::uint64_t{1} << width) - 1 - masks_[0];
  }

  KOKKOS_INLINE_FUNCTION std::uint64_t operator()(std::uint64_t item) const {
    return walk(item, 0);
  }

  KOKKOS_INLINE_FUNCTION std::uint64_t inverse(std::uint64_t image) const {
    return walk(image, rounds - 1);
  }

private:
  static constexpr int rounds = 4;

  // Each round undoes itself, so the inverse is the rounds in reverse: `flip` is 0 or rounds - 1.
  KOKKOS_INLINE_FUNCTION std::uint64_t walk(std::uint64_t x, int flip) const {
    if (size_ == 0)
      return x;
    do {
      for (int step = 0; step < rounds; ++step) {
        const int round = step ^ flip;
        const std::uint64_t changed = masks_[round % 2];
        x ^= mix((x & ~changed) + key_ + golden_ratio * round) & changed;
      }
    } while (x >= size_);
    return x;
  }

  std::uint64_t size_ = 0;
  std::uint64_t key_ = 0;
  std::uint64_t masks_[2] = {};
};

} // namespace talus
