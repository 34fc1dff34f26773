// Softmax and the norms, forward and backward: reduces each row, then writes it; reduce/walk.glsl has the hierarchy.
// A row of one tile stays in registers and is read once. Of a longer one, all but the first tile are read again, most
// recent first, so that the cache has them. A split row was reduced by the pass before.

#include "reduce/walk.glsl"
#include "reduce/fold.glsl"
#include "reduce/lanes.glsl"
#include "reduce/gradients.glsl"

// Loads that wait until now go in batches, because none may pass a store.
const int kBatch = min(4, LOADS);

void apply_tile(Unit unit, Index tile, Tile chunks, Real3 constants[kRows], const bool is_complete) {
  [[unroll]] for (int first = 0; first < LOADS; first += kBatch) {
    [[unroll]] for (int i = 0; i < kBatch; ++i) {
      const int load = first + i;
      if (is_complete || load >= LOADS) continue;
      const Chunk late = load_chunk(locate(unit, tile, load), false);
      chunks[load] = Chunk(MAP_READS_X == 1 ? chunks[load].x : late.x, chunks[load].dy, late.weight, late.bias, late.drift);
    }
    [[unroll]] for (int i = 0; i < kBatch; ++i) {
      const int load = first + i;
      if (load >= LOADS) continue;
      const Place place = locate(unit, tile, load);
      uvec4 bits = uvec4(0);
      [[unroll]] for (int e = 0; e < VECTOR; ++e) {
        const Element element = element_of(unit, place, chunks[load], e);
        PUT_Y(bits, e, VECTOR, apply(element, constants[e / kRun]));
        add_to_gradients(load, e, element, constants[e / kRun], counts(place, e));
      }
      store_chunk(args.y, place, bits, SIZE_Y);
    }
  }
}

// To save a few instructions, compilers keep converted elements and addresses from before the reduction, and then run
// out of registers. Mixing in a zero that they cannot see through makes them start afresh.
void forget(inout Tile chunks) {
  const uint zero = args.lead >> 4;
  lane += int(zero);
  [[unroll]] for (int load = 0; load < LOADS; ++load) {
    if (SIZE_X < 4) chunks[load].x ^= zero;
    if (SIZE_DY < 4) chunks[load].dy ^= zero;
  }
}

void normalize_unit(Unit unit) {
#if IS_SPLIT
  Tile chunks = load_tile(unit, first_tile, false);
  const States states = ARRIVE == 1 ? get_partial(0) : gather_partials(args.splits);
#else
  Tile chunks;
  const States states = combine_lanes(fold_tiles(unit, chunks));
  if (PRELOAD == 0) forget(chunks);
#endif
  if (!unit.exists) return;
  Real3 constants[kRows];
  [[unroll]] for (int row = 0; row < kRows; ++row) constants[row] = constants_of(states[row], unit.statistics[row]);
  if (tiles > 0) apply_tile(unit, first_tile, chunks, constants, PRELOAD == 1 || IS_SPLIT == 1);
#if !ONE_TILE
  [[dont_unroll]] for (Index step = 1; step < tiles; ++step) {
    const Index tile = own_tile(step);
    apply_tile(unit, tile, load_tile(unit, tile, false), constants, true);
  }
#endif
  if (split == 0) store_unit_results(unit, states);
}

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x;
#if IS_SPLIT
  find_work(args.unit_groups * args.splits - 1 - group);  // what the pass before read last is still in the cache
#else
  find_work(group);
#endif
  clear_gradients();
#if FUSED == PER_ELEMENT
  // A workgroup takes many rows, and `splits` is the number of workgroups.
  [[dont_unroll]] for (; unit_group < args.unit_groups; unit_group += args.splits) {
    normalize_unit(find_unit(unit_group));
    if (LANES > SHUFFLE) barrier();
  }
  store_element_gradients(group);
#else
  const Unit unit = find_unit(unit_group);
  normalize_unit(unit);
#if FUSED == PER_SEGMENT
  store_segment_gradients(unit);
#endif
#endif
}
