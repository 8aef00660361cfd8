#pragma once

#include "mf/kernels/pair_pass.hpp"
#include "mf/kernels/shared_records.hpp"

namespace talus::mf {

/// The lanes of `PairPass` on a GPU, where all records are shared with other warps.
template <class Scalar, class Lanes>
struct OneWarp {
  const Lanes& warp;
  int factors;

  static KOKKOS_FUNCTION Scalar read(const Scalar* address) { return read_shared(address); }
  static KOKKOS_FUNCTION void move(Scalar* address, Scalar before, Scalar after, bool nonnegative) {
    move_shared(address, before, after, nonnegative);
  }
  static KOKKOS_FUNCTION Move<Scalar> advance(const PairRule<Scalar>& rule, Scalar* squared_errors,
                                              Scalar error) {
    Scalar before = Kokkos::atomic_fetch_add(squared_errors, error * error);
    return rule.advance(before, error);
  }

  template <class Body>
  KOKKOS_FUNCTION void each(const Body& body) const {
    warp.each([&](int lane) {
      for (int f = lane; f < factors; f += warp.width())
        body(f);
    });
  }

  template <class Term>
  KOKKOS_FUNCTION Scalar sum(const Term& term) const {
    return warp.template sum<Scalar>([&](int lane) {
      Scalar part = 0;
      for (int f = lane; f < factors; f += warp.width())
        part += term(f);
      return part;
    });
  }

  template <class Make>
  KOKKOS_FUNCTION auto broadcast(const Make& make) const {
    return warp.template broadcast<decltype(make())>(make);
  }
};

/// The GPU's pass of BPR. Each of `warps` warps writes its sum of log losses to `sums`.
template <class Scalar>
struct VisitPairs {
  PairPass<Scalar> pass;
  Permutation order;
  int warps;
  double* sums;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& warp) const {
    const Range own = runs_of_warp(pass.block, warp.index(), warps);
    double loss = 0;
    for (std::int64_t n = own.begin; n < own.end; ++n)
      loss += pass.visit(OneWarp<Scalar, Lanes>{warp, pass.block.layout.rank}, order(n));
    warp.once([&] { sums[warp.index()] = loss; });
  }
};

} // namespace talus::mf
