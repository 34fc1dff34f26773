// Merges sorted runs, WAYS at a time. A thread counts the records of the other runs that precede its own. Its searches go
// in step, so that their loads are in flight together.

#define OWN_ARGUMENTS Address searches; Index pitch_reciprocal, run, run_reciprocal, first_step
#include "sort/records.glsl"
#include "sort/gathered.glsl"

void main() {
  if (OWN_ITEM >= args.rows * args.pitch) return;
  Index row = OWN_ITEM;
  const Index position = peel(row, args.pitch, args.pitch_reciprocal), size = size_of_row(row);
  if (position >= size) return;
  const Record record = read_record(row, position);
  const Index own_run = divide(position, args.run, args.run_reciprocal), own_way = own_run % WAYS;
  const Index start = (own_run - own_way) * args.run;

  // Where the records that precede this one end, in each other run.
  Index ends[WAYS - 1];
  [[unroll]] for (int i = 0; i < WAYS - 1; ++i) ends[i] = 0;
  [[dont_unroll]] for (Index step = args.first_step; step > 0; step >>= 1) {
    [[unroll]] for (int i = 0; i < WAYS - 1; ++i) {
      const bool is_earlier = i < own_way;
      const Index end = ends[i] + step, probe = start + (is_earlier ? i : i + 1) * args.run + end - 1;
      const Record other = read_record(row, min(probe, size - 1));
      const bool is_passed = overtakes(record, other), passes = overtakes(other, record), exists = end <= args.run && probe < size;
      ends[i] = exists && (is_earlier ? !is_passed : passes) ? end : ends[i];
    }
  }
  Index rank = position - own_way * args.run;
  [[unroll]] for (int i = 0; i < WAYS - 1; ++i) rank += ends[i];
  write_record(row, uint(rank) - (TO_RECORDS == 1 ? 0 : first_kept(row)), record);
}
