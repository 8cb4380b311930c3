//===- Footprint.cpp - Whether strided arrays share memory ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Boundary.h"

#include <algorithm>

using scatter_rt::Footprint;

/// The exact answer is NP-hard. Slices of one array take a few tries.
constexpr int64_t kMaxTries = 10'000;

namespace {
/// The offsets that some dimensions reach together, in bytes.
struct Offsets {
  /// From 0 to `steps` times `stride`.
  struct Term {
    int64_t stride, steps;
  };

  /// Returns the address of the array's lowest byte, or 0 if it is empty.
  uintptr_t add(const Footprint &array) {
    uintptr_t lowest = array.first;
    for (size_t d = 0; d < array.rank; ++d) {
      int64_t stride = array.strides[d] * array.unit;
      int64_t steps = array.sizes[d] - 1;
      if (steps < 0)
        return 0;
      lowest += std::min<int64_t>(stride, 0) * steps;
      add(Term{std::max(stride, -stride), steps});
    }
    add(Term{1, array.elementBytes - 1});
    return lowest;
  }

  void add(Term term) {
    if (term.steps == 0)
      return;
    reach += term.stride * term.steps;
    size_t at = count++;
    for (; at > 0 && terms[at - 1].stride > term.stride; --at)
      terms[at] = terms[at - 1];
    terms[at] = term;
  }

  /// Joins terms that leave no gap between them, and drops strides of 0.
  void merge() {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      Term term = terms[i], &last = terms[kept ? kept - 1 : 0];
      if (kept && term.stride % last.stride == 0 &&
          term.stride / last.stride <= last.steps + 1)
        last.steps += term.stride / last.stride * term.steps;
      else if (term.stride != 0)
        terms[kept++] = term;
    }
    count = kept;
  }

  /// Whether the first `n` terms, which reach `span`, may add up to `offset`.
  bool mayHold(int64_t offset, size_t n, int64_t span) {
    if (n == 0)
      return offset == 0;
    auto [stride, steps] = terms[n - 1];
    span -= stride * steps;
    for (int64_t step = std::min(steps, offset / stride);
         step >= 0 && offset - step * stride <= span; --step)
      if (++tries > kMaxTries || mayHold(offset - step * stride, n - 1, span))
        return true;
    return false;
  }

  /// The smallest stride first.
  Term terms[2 * 65];
  size_t count = 0;
  int64_t reach = 0, tries = 0;
};
} // namespace

bool Footprint::mayOverlap(const Footprint &other) const {
  // A shared byte is some way above our lowest, and some way below the other's
  // highest. The two ways add up to the distance between those.
  Offsets offsets;
  uintptr_t otherLowest = offsets.add(other);
  uintptr_t otherHighest = otherLowest + offsets.reach;
  uintptr_t lowest = offsets.add(*this);
  auto distance = static_cast<int64_t>(otherHighest - lowest);
  if (!lowest || !otherLowest || distance < 0 || distance > offsets.reach)
    return false;
  offsets.merge();
  return offsets.mayHold(distance, offsets.count, offsets.reach);
}

bool Footprint::mayOverlapItself() const {
  Offsets offsets;
  if (!offsets.add(*this))
    return false;
  // Each stride must step over all that the smaller ones reach.
  int64_t reach = 0;
  for (size_t i = 0; i < offsets.count; ++i) {
    if (offsets.terms[i].stride <= reach)
      return true;
    reach += offsets.terms[i].stride * offsets.terms[i].steps;
  }
  return false;
}
