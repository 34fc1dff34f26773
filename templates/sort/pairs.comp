// A workgroup finds the ranks of ITEMS records by comparing them with their whole row, which its threads share out.

#define OWN_ARGUMENTS Index chunks
#include "sort/records.glsl"

const int kCopies = 32, kLoads = 4;

shared uint tallies[ITEMS * (kCopies + 1)];

void main() {
  const int thread = int(gl_LocalInvocationID.x), last = int(args.row_length) - 1;
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  const int start = int(chunk) * ITEMS;
  Record records[ITEMS];
  uint ranks[ITEMS];
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    records[i] = read_record(row, min(start + i, last));
    ranks[i] = 0;
  }
  const Record written = read_record(row, min(start + thread % ITEMS, last));
  for (int i = thread; i < ITEMS * (kCopies + 1); i += THREADS) tallies[i] = 0;
  [[dont_unroll]] for (int first = thread; first <= last; first += kLoads * THREADS) {
    Record others[kLoads];
    [[unroll]] for (int j = 0; j < kLoads; ++j)
      others[j] = read_record(row, min(first + j * THREADS, last)) | (first + j * THREADS <= last ? Record(0) : kUsedBits);
    [[unroll]] for (int i = 0; i < ITEMS * kLoads; ++i) ranks[i % ITEMS] += uint(precedes(others[i / ITEMS], records[i % ITEMS]));
  }
  barrier();
  [[unroll]] for (int i = 0; i < ITEMS; ++i) atomicAdd(tallies[i * (kCopies + 1) + thread % kCopies], ranks[i]);
  barrier();
  if (thread >= ITEMS || start + thread > last) return;
  uint rank = 0;
  [[unroll]] for (int copy = 0; copy < kCopies; ++copy) rank += tallies[thread * (kCopies + 1) + copy];
  write_record(row, rank, written);
}
