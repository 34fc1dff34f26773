// Gathers the candidates of a chunk, in no order. A workgroup reserves room for those of a tile at once.

#define OWN_ARGUMENTS Address searches; Index chunks, chunk_length
#include "sort/records.glsl"
#include "select/search.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer SearchWords { uint at[]; };

shared uint taken, first_place;

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  const Search search = load_search(args.searches, row);
  if (thread == 0) taken = 0;
  barrier();
  const Index end = min((chunk + 1) * args.chunk_length, args.row_length);
  [[dont_unroll]] for (Index start = chunk * args.chunk_length; start < end; start += LOADS * THREADS) {
    Record records[LOADS];
    uint wanted = 0;
    [[unroll]] for (int i = 0; i < LOADS; ++i) records[i] = read_record(row, min(start + thread + i * THREADS, end - 1));
    [[unroll]] for (int i = 0; i < LOADS; ++i) wanted |= (uint(start + thread + i * THREADS < end) & uint(is_candidate(search, records[i]))) << i;
    uint place = 0;
    if (wanted != 0) place = atomicAdd(taken, bitCount(wanted));
    barrier();
    if (thread == 0 && taken > 0) {
      first_place = atomicAdd(SearchWords(element_at(args.searches, row, 32)).at[7], taken);
      taken = 0;
    }
    barrier();
    if (wanted != 0) {
      place += first_place;
      [[unroll]] for (int i = 0; i < LOADS; ++i) {
        if ((wanted >> i & 1) != 0 && place < uint(args.pitch)) write_record(row, place++, records[i]);
      }
    }
  }
}
