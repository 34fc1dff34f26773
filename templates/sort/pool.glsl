// Shared memory, which a kernel uses by turns for counts and for records. The records' planes are PLANE words apart.

shared uint pool[POOL];

Record held(int slot) { return Record(pool[slot], WORDS > 1 ? pool[PLANE + slot] : 0, WORDS > 2 ? pool[2 * PLANE + slot] : 0); }

void hold(int slot, Record record) {
  [[unroll]] for (int word = 0; word < WORDS; ++word) pool[word * PLANE + slot] = record[word];
}
