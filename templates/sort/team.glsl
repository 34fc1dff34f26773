// A team of threads sorts records in shared memory. Each sorts ITEMS of them in registers, and then runs are merged in
// pairs: a thread finds where its share of the merged run starts, and walks on from there. ITEMS is odd, so that the
// threads' shares start in different banks.

Record items[ITEMS];

// One step of Batcher's odd-even merge, of runs of `run` items.
void exchange(const int run, const int gap) {
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    const int j = (i + gap) % ITEMS;
    if (j == i + gap && ((i & gap) == 0) == (gap == run) && i / (2 * run) == j / (2 * run)) {
      const Record one = items[i], other = items[j];
      const bool swaps = precedes(other, one);
      items[i] = WORDS == 1 ? min(one, other) : swaps ? other : one;
      items[j] = WORDS == 1 ? max(one, other) : swaps ? one : other;
    }
  }
}

void sort_items() {
  exchange(1, 1);
  exchange(2, 2); exchange(2, 1);
#if ITEMS > 4
  exchange(4, 4); exchange(4, 2); exchange(4, 1);
#endif
#if ITEMS > 8
  exchange(8, 8); exchange(8, 4); exchange(8, 2); exchange(8, 1);
#endif
}

// Takes the items from `rank` on of two merged runs. It reads up to ITEMS slots past the second, and does not use them.
void merge_items(int left, int left_end, int right, int right_end, int rank) {
  int low = max(rank - (right_end - right), 0), high = min(rank, left_end - left);
  while (low < high) {
    const int middle = low + high >> 1;
    const bool is_past = overtakes(held(right + rank - 1 - middle), held(left + middle));
    high = is_past ? middle : high;
    low = is_past ? low : middle + 1;
  }
  left += low;
  right += rank - low;
  Record one = held(left), other = held(right);
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    const bool is_ahead = overtakes(other, one), has_right = right < right_end, lacks_left = left >= left_end;
    const bool takes_right = lacks_left || has_right && is_ahead;
    items[i] = takes_right ? other : one;
    left += int(!takes_right);
    right += int(takes_right);
    const Record next = held(takes_right ? right : left);
    one = takes_right ? one : next;
    other = takes_right ? next : other;
  }
}

void hold_items(int slot) {
  [[unroll]] for (int i = 0; i < ITEMS; ++i) hold(slot + i, items[i]);
}

// Sorts `size` records from the slot `base` on, as far as the first `needed`. `longest` is the same for all teams.
void sort_held(int base, int lane, int size, int longest, int needed) {
  const int own = lane * ITEMS;
  barrier();
  if (own < size) {
    [[unroll]] for (int i = 0; i < ITEMS; ++i) items[i] = held(base + own + i) | (own + i < size ? Record(0) : kUsedBits);
    sort_items();
    hold_items(base + own);
  }
  barrier();
  [[dont_unroll]] for (int lanes = 1; lanes * ITEMS < longest; lanes *= 2) {
    const int run = lanes * ITEMS, start = (lane & -2 * lanes) * ITEMS, middle = min(start + run, size), useful = min(run, needed);
    const bool works = own < size && own - start < needed;
    if (works) merge_items(base + start, base + min(start + useful, size), base + middle, base + min(middle + useful, size), own - start);
    barrier();
    if (works) hold_items(base + own);
    barrier();
  }
}
