// A row of a subgroup's products of terms, with the loads that refill `ring_a` and `ring_b` for later rows.
// The including kernel declares the rings, and finds its fragments with locate_a and locate_b.

void load_a(Address a, const uint row) {
  [[unroll]] for (uint term = 0; term < TERMS; ++term) LOAD_PIECES(ring_a[row % RING][term], locate_a(a, row, term), FM)
}

void load_b(Address b, const uint step, const uint j) {
  [[unroll]] for (uint term = 0; term < TERMS; ++term) LOAD_PIECES(ring_b[step % STAGES][j][term], locate_b(b, step, j, term), FN)
}

// CHAINS fragments at once, so that no multiply waits for the one before it.
void multiply(Address a, Address b, const uint step, const uint i, const uint first) {
  const uint row = step * FRAGMENTS_M + i;
  FragmentC parts[CHAINS];
  [[unroll]] for (uint j = 0; j < CHAINS; ++j) parts[j] = START_PART(sums[i][first + j]);
  FOR_EACH_PRODUCT(product) {
    const uint term_a = TERM_OF_A(product), term_b = TERM_OF_B(product);
    FragmentA left;
    MAKE_FRAGMENT(left, true, ring_a[row % RING][term_a], locate_a(a, row, term_a), FM, FK)
    [[unroll]] for (uint j = 0; j < CHAINS; ++j) {
      FragmentB right;
      MAKE_FRAGMENT(right, false, ring_b[step % STAGES][first + j][term_b], locate_b(b, step, first + j, term_b), FN, FN)
      parts[j] = multiply_add(left, right, parts[j]);
    }
  }
  [[unroll]] for (uint j = 0; j < CHAINS; ++j) FINISH_PART(sums[i][first + j], parts[j]);
}

void multiply_row(Address a, Address b, const uint step, const uint i) {
  load_a(a, step * FRAGMENTS_M + i + RING - 1);
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
    if (STAGES == 2 && j % max(FRAGMENTS_M - 1, 1) == i) load_b(b, step + 1, j);
  }
#if FENCE == EACH_ROW
  subgroupBarrier();  // keeps the compiler from starting all of a turn's loads at once, which spills
#endif
  [[unroll]] for (uint first = 0; first < FRAGMENTS_N; first += CHAINS) {
    multiply(a, b, step, i, first);
    [[unroll]] for (uint j = 0; j < CHAINS; ++j) {
      if (STAGES == 1 && i == FRAGMENTS_M - 1) load_b(b, step + 1, first + j);
    }
  }
}
