// Each workgroup counts its elements in shared memory, and then adds its counts to the sums. All atomics are integer ones.
//
// If the bins fit, it has COPIES of each, in different banks, so that threads seldom meet. Otherwise it IS_HASHED: a
// slot belongs to the first bin that claims it, which is likely a frequent one, and the other bins go straight to memory.
// A thread also adds up its run of elements in one bin before it touches either.

#include "histogram/bins.glsl"

#define THREAD gl_LocalInvocationID.x

const int kChunk = 16 / SIZE_ELEMENTS, kTile = THREADS * ITEMS * kChunk;

shared uint slots[WORDS];

#if IS_HASHED
const uint kSlots = WORDS / 2;
#define OWNER(slot) slots[kSlots + (slot)]  // its bin plus one

void add_run(uint bin, uint count) {
  const uint slot = (bin * 0x9e3779b1u >> 16) * kSlots >> 16;
  uint owner = OWNER(slot);  // an owner never changes, so only 0 can be out of date
  if (owner == 0) owner = atomicCompSwap(OWNER(slot), 0, bin + 1);
  if (owner == 0 || owner == bin + 1) {
    atomicAdd(slots[slot], count);
  } else {
    add_to_sum(bin, count);
  }
}

void empty_slots() {
  for (uint slot = THREAD; slot < kSlots; slot += THREADS) {
    if (slots[slot] > 0) add_to_sum(OWNER(slot) - 1, slots[slot]);
  }
}
#else
void add_run(uint bin, uint count) { atomicAdd(slots[bin * COPIES + THREAD % COPIES], count); }

void empty_slots() {
  for (uint bin = THREAD; bin < args.bins; bin += THREADS) {
    uint count = 0;
    [[unroll]] for (uint i = 0; i < COPIES; ++i) count += slots[bin * COPIES + (bin + i) % COPIES];
    if (count > 0) add_to_sum(bin, count);
  }
}
#endif

#if ARRIVES
shared bool is_last;

// The workgroup that ends last stores the results, which saves a dispatch. The sum after the last bin counts arrivals.
void finish_if_last() {
  memoryBarrierBuffer();
  barrier();
  if (THREAD == 0) {
    memoryBarrierBuffer();
    is_last = atomicAdd(SUM(args.bins)[0], 1) == args.groups - 1;
    if (is_last) clear_sum(args.bins);
  }
  barrier();
  if (!is_last) return;
  memoryBarrierBuffer();
  Index sums[OWN_BINS];
  [[unroll]] for (uint i = 0; i < OWN_BINS; ++i) sums[i] = sum_of(min(i * THREADS + THREAD, args.bins - 1));
  [[unroll]] for (uint i = 0; i < OWN_BINS; ++i) {
    const uint bin = i * THREADS + THREAD;
    if (bin >= args.bins) continue;
    WRITE(COUNTS, args.counts, Index(bin), sums[i])
    clear_sum(bin);
  }
}
#endif

void main() {
  for (uint i = THREAD; i < (IS_HASHED == 1 ? WORDS : args.bins * COPIES); i += THREADS) slots[i] = 0;
  barrier();
#if HAS_ELEMENTS
  uint run_bin = kNoBin, run = 0;
  [[dont_unroll]] for (Index first = OWN_GROUP * kTile + int(THREAD) * kChunk; first < args.count; first += Index(args.groups) * kTile) {
    uvec4 chunks[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      const Index at = min(first + i * THREADS * kChunk, args.count - 1 & -kChunk);
      chunks[i] = load_bytes(element_at(args.elements, at, SIZE_ELEMENTS), 16, ALIGN_ELEMENTS);
    }
    [[unroll]] for (int i = 0; i < ITEMS * kChunk; ++i) {
      const bool exists = i / kChunk * THREADS * kChunk + i % kChunk < args.count - first;
      const uint bin = mix(kNoBin, bin_of(Real(FROM_ELEMENTS(chunks[i / kChunk], i % kChunk))), exists);
      const bool ends_run = bin != run_bin, has_run = run_bin != kNoBin;
      if (ends_run && has_run) add_run(run_bin, run);
      run = ends_run ? 1 : run + 1;
      run_bin = bin;
    }
  }
  if (run_bin != kNoBin) add_run(run_bin, run);
#endif
  barrier();
  empty_slots();
#if ARRIVES
  finish_if_last();
#endif
}
