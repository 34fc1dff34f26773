// The accumulators of CELLS cells in shared memory. The shader defines `load_batch`, which sets `values` and `cells`.

shared uint words[WORDS * CELLS];
#define WORD(plane, cell) words[(plane) * CELLS + int(cell)]
#include "scatter/accumulators.glsl"

const int kStores = CELLS >= 4 * THREADS ? 4 : 1;  // the results that a thread finds at a time
#define FOR_EACH_STORE(i) [[unroll]] for (int i = 0; i < kStores; ++i)

Real values[ITEMS];
int cells[ITEMS];  // -1 for an entry that does not reach the tile

void load_batch(int batch);

// There is at least one batch.
void accumulate_tile(int used_cells, int batches) {
  load_batch(SCALES == 1 ? batches - 1 : 0);
  for (int cell = int(gl_LocalInvocationID.x); cell < used_cells; cell += THREADS) {
    [[unroll]] for (int plane = 0; plane < WORDS; ++plane) WORD(plane, cell) = 0;
  }
  barrier();
#if SCALES
  // Backwards, so that the first batch is still in registers for the sums, and the next ones in the cache.
  for (int batch = batches - 1; batch >= 0; --batch) {
    FOR_EACH_ITEM(i) if (cells[i] >= 0) measure(cells[i], values[i]);
    if (batch > 0) load_batch(batch - 1);
  }
  barrier();
#endif
  for (int batch = 1; batch <= batches; ++batch) {
    FOR_EACH_ITEM(i) if (cells[i] >= 0) accumulate(cells[i], values[i]);
    if (batch < batches) load_batch(batch);
  }
  barrier();
}
