// Writes the tours of tours.glsl for one ROLE. Stops keep their order, so that a call gives the same bits every time.
//
//   workgroup   one held cell
//   thread      every 32nd stop

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = 32) in;

layout(push_constant) uniform Arguments {
  Address block_kinds, tours;
  uint heads, q_len, kv_len, first_group;
} args;

#include "attention/block_kinds.glsl"
#include "attention/tours.glsl"

shared uint chosen;

// A stop that runs past the end of its side is partial, as what lies there must be hidden.
uint kind_of_stop(uint batch, uint held_head, uint first_held, uint stop) {
  const uint head = held_head * kStopsPerCell + stop % kStopsPerCell, first_streamed = stop / kStopsPerCell * kStreamedCell;
  const uvec2 first = ROLE == FOR_DK_DV ? uvec2(first_streamed, first_held) : uvec2(first_held, first_streamed);
  const uvec2 end = min(first + kCellShape, uvec2(args.q_len, args.kv_len));
  uint least = first_streamed + kStreamedCell > (ROLE == FOR_DK_DV ? end.x : end.y) ? kPartialBlock : kFullBlock, most = kHiddenBlock;
  for (uint query = first.x / Q_BLOCK * Q_BLOCK; query < end.x; query += Q_BLOCK) {
    for (uint key = first.y / KV_BLOCK * KV_BLOCK; key < end.y; key += KV_BLOCK) {
      const uint kind = block_kind(batch, head, query, key);
      least = min(least, kind);
      most = max(most, kind);
    }
  }
  return least == most ? least : kPartialBlock;
}

void main() {
  const uint number = args.first_group + gl_WorkGroupID.x, thread = gl_LocalInvocationIndex;
  const uint heads = BLOCKS_BY_HEAD == 1 ? args.heads / kStopsPerCell : 1, mask = number / held_cells();
  Store4 tour = Store4(tour_at(number));
  uint count = 0;
  for (uint kind = kFullBlock; kind != kHiddenBlock; --kind) {
    for (uint first = 0; first < most_stops(); first += 32) {
      const uint stop = first + thread;
      const bool is_chosen = stop < most_stops() && kind_of_stop(mask / heads, mask % heads, number % held_cells() * kHeldCell, stop) == kind;
      if (thread == 0) chosen = 0;
      barrier();
      if (is_chosen) atomicOr(chosen, 1u << thread);
      barrier();
      if (is_chosen) tour.at[2 + count + bitCount(chosen & (1u << thread) - 1)] = stop;
      count += bitCount(chosen);
      barrier();
    }
    if (thread == 0) tour.at[kFullBlock - kind] = count;
  }
}
