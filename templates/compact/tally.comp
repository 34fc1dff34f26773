// Each of a workgroup's TEAMS counts the marks of one part of the mask. The workgroup that ends last turns those counts
// into the tally: the total, and then the marks before each part. No workgroup waits for another.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address mask, tally, counters;
  Index count, part_length;
  uint parts, first_group;
} END_ARGUMENTS;

#include "compact/marks.glsl"
#include "compact/sums.glsl"

layout(buffer_reference, buffer_reference_align = 8) coherent buffer Tally { uvec2 at[]; };
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Counter { uint arrivals; };

const int kLanes = THREADS / TEAMS, kOwnParts = MOST_PARTS / THREADS;

shared uint part_marks[TEAMS];
shared bool is_last;

void add_up_parts() {
  const uint first = THREAD * kOwnParts;
  uint counts[kOwnParts];
  [[unroll]] for (uint i = 0; i < kOwnParts; ++i) counts[i] = Tally(args.tally).at[min(first + i + 1, args.parts)].x;
  Index own = 0;
  [[unroll]] for (uint i = 0; i < kOwnParts; ++i) own += Index(mix(0u, counts[i], first + i < args.parts));
  uint total;
#if WIDE
  uint high_total;
  Index before = Index(sum_before(uint(own) & 0xffffu, total));
  before += Index(sum_before(uint(own >> 16), high_total)) << 16;
  if (THREAD == 0) Tally(args.tally).at[0] = words_of((Index(high_total) << 16) + Index(total));
#else
  Index before = Index(sum_before(own, total));
  if (THREAD == 0) Tally(args.tally).at[0] = uvec2(total, 0);
#endif
  [[unroll]] for (uint i = 0; i < kOwnParts; ++i) {
    if (first + i < args.parts) Tally(args.tally).at[first + i + 1] = words_of(before);
    before += Index(counts[i]);
  }
}

void main() {
  const int team = THREAD / kLanes, lane = THREAD % kLanes;
  if (lane == 0) part_marks[team] = 0;
  barrier();
  const Index part = OWN_GROUP * TEAMS + team, start = part * args.part_length, end = min(start + args.part_length, args.count);
  uint own = 0;
  for (Index first = start + lane * kChunk; first < end; first += TALLY_LOADS * kLanes * kChunk) {
    // Past the part's end a load repeats the first, which is in the cache.
    [[unroll]] for (int load = 0; load < TALLY_LOADS; ++load) {
      const Index at = first + load * kLanes * kChunk;
      own += mix(0, bitCount(marks_of_chunk(at < end ? at : first, end)), at < end);
    }
  }
  if (own > 0) atomicAdd(part_marks[team], own);
  barrier();
  if (THREAD == 0) {
    [[unroll]] for (uint i = 0; i < TEAMS; ++i) {
      if (uint(part) + i < args.parts) Tally(args.tally).at[uint(part) + i + 1] = uvec2(part_marks[i], 0);
    }
    memoryBarrierBuffer();
    is_last = atomicAdd(Counter(args.counters).arrivals, 1) == (args.parts - 1) / TEAMS;
    if (is_last) Counter(args.counters).arrivals = 0;
  }
  barrier();
  if (is_last) {
    memoryBarrierBuffer();
    add_up_parts();
  }
}
