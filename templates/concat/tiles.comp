// Copies pieces to their windows in the whole, or back.
//
//   workgroup   a tile of one piece, in the whole's order of memory
//   thread      units of 1 to 16 bytes, of which it loads up to eight before it stores the first
//
// Each piece has its own unit, so that one with an odd length does not slow the others.

#define STRIDE_SETS 2
#include "common/untuned.glsl"

// A piece's unit, count and place. Then for each axis the two strides and, but for the last, a size and its reciprocal.
const int kWalk = 4 * RANK + 1;

BEGIN_ARGUMENTS {
  Address whole, pieces[CAPACITY];
  Index starts[CAPACITY], walks[CAPACITY * kWalk];
  int tensors;
  uint first_group;
} END_ARGUMENTS;

#include "common/list.glsl"

Index walk[kWalk];

// In the whole, and in the piece.
Offsets offsets_of(Index index) {
  Offsets offsets = Offsets(walk[2], Index(0));
  [[unroll]] for (int i = 3; i < kWalk - 2; i += 4) {
    step_along(offsets, peel(index, walk[i + 2], walk[i + 3]), Offsets(walk[i], walk[i + 1]));
  }
  step_along(offsets, index, Offsets(walk[kWalk - 2], walk[kWalk - 1]));
  return offsets;
}

#define COPY_TILE(unit)                                                                                \
  {                                                                                                    \
    const int kUnits = 16 * ITEMS / unit, kLoads = kUnits < 8 ? kUnits : 8;                            \
    Index first = tile * (THREADS * kUnits) + int(gl_LocalInvocationID.x);                             \
    [[dont_unroll]] for (int done = 0; done < kUnits && first < count; done += kLoads) {               \
      uvec4 chunks[kLoads];                                                                            \
      Index places[kLoads];                                                                            \
      [[unroll]] for (int i = 0; i < kLoads; ++i) {                                                    \
        const Offsets offsets = offsets_of(min(first + i * THREADS, count - 1));                       \
        chunks[i] = load_bytes(element_at(source, offsets[1 - IS_SPLIT], unit), unit, unit);           \
        places[i] = offsets[IS_SPLIT];                                                                 \
      }                                                                                                \
      [[unroll]] for (int i = 0; i < kLoads; ++i) {                                                    \
        if (first + i * THREADS < count) store_bytes(element_at(target, places[i], unit), chunks[i], unit, unit); \
      }                                                                                                \
      first += THREADS * kLoads;                                                                       \
    }                                                                                                  \
  }

void main() {
  const int tensor = tensor_of(OWN_GROUP);
  [[unroll]] for (int i = 0; i < kWalk; ++i) walk[i] = args.walks[tensor * kWalk + i];
  const Index tile = OWN_GROUP - first_group_of(tensor), count = walk[1];
  const Address source = IS_SPLIT == 1 ? args.whole : args.pieces[tensor];
  const Address target = IS_SPLIT == 1 ? args.pieces[tensor] : args.whole;
  if (walk[0] == 16) COPY_TILE(16)
  if (walk[0] == 8) COPY_TILE(8)
#if SIZE_PIECES <= 4
  if (walk[0] == 4) COPY_TILE(4)
#endif
#if SIZE_PIECES <= 2
  if (walk[0] == 2) COPY_TILE(2)
#endif
#if SIZE_PIECES == 1
  if (walk[0] == 1) COPY_TILE(1)
#endif
}
