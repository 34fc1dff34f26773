// A workgroup selects from a row, or from a chunk of one. It narrows its search until the candidates fit in shared
// memory, gathers them there, and sorts them.

#define OWN_ARGUMENTS Index chunks, chunk_length, size
#include "sort/records.glsl"
#include "select/bins.glsl"
#include "sort/team.glsl"

shared uint gathered;

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  Index row = OWN_GROUP, chunk = 0;
  if (TO_RECORDS == 1) find_chunk(args.chunks, row, chunk);
  const Index start = chunk * args.chunk_length, end = TO_RECORDS == 1 ? min(start + args.chunk_length, args.size) : args.size;
  const uint kept = min(args.kept, uint(end - start));
  if (thread == 0) gathered = 0;
  barrier();

  Search search = first_search(uint(end - start));
  [[dont_unroll]] for (bool is_first = true; search.open > 0 && (search.found > CAPACITY || FOLLOWS_NANS && is_first); is_first = false) {
    count_digits(search, is_first, row, start, end);
    search = narrowed(search, is_first);
  }

  [[dont_unroll]] for (Index first = start + thread; first < end; first += LOADS * THREADS) {
    Record records[LOADS];
    [[unroll]] for (int i = 0; i < LOADS; ++i) records[i] = read_record(row, min(first + i * THREADS, end - 1));
    [[unroll]] for (int i = 0; i < LOADS; ++i) {
      const bool exists = first + i * THREADS < end, is_wanted = is_candidate(search, records[i]);
      if (exists && is_wanted) hold(int(min(atomicAdd(gathered, 1), CAPACITY)), records[i]);
    }
  }
  const int found = int(min(search.found, CAPACITY)), first = int(first_wanted(search));
  sort_held(0, thread, found, found, first + int(kept));
  for (int place = thread; place < int(kept); place += THREADS) write_record(row, uint(chunk) * args.kept + place, held(first + place));
}
