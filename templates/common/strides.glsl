// From an index to an offset in each of STRIDE_SETS tensors. generator/strides.hpp writes the calls.
// Offsets count elements, are signed, and have 64 bits only if a tensor is WIDE.

#ifndef COMMON_STRIDES
#define COMMON_STRIDES

#if WIDE
#define Index int64_t
#else
#define Index int
#endif
#define Offsets Index[STRIDE_SETS]

Address element_at(Address first, Index offset, const uint size) {
#if HAS_INT64
  return first + uint64_t(int64_t(offset) * int64_t(size));
#else
  return advance(first, uint(offset), size) - uvec2(0, offset < 0 ? size : 0);
#endif
}

// By multiply and shift, with the manifests' reciprocal(divisor). The index must not be negative.
Index divide(Index index, Index divisor, Index reciprocal) {
#if WIDE
  return index / divisor;
#else
  uint high, low;
  umulExtended(uint(index), uint(reciprocal), high, low);
  return int(high + uint(index) >> findMSB(uint(divisor - 1)) + 1);
#endif
}

Offsets no_offsets() {
  Offsets offsets;
  [[unroll]] for (uint i = 0; i < STRIDE_SETS; ++i) offsets[i] = 0;
  return offsets;
}

void step_along(inout Offsets offsets, Index count, Offsets strides) {
  [[unroll]] for (uint i = 0; i < STRIDE_SETS; ++i) offsets[i] += count * strides[i];
}

// Takes the innermost axis off an index, and returns the position on it.
Index peel(inout Index index, Index size, Index reciprocal) {
  const Index whole = index;
  index = divide(whole, size, reciprocal);
  return whole - index * size;
}

#endif
