// With REPAIRS, a kernel runs after attention/split, and only for the rows that have come out as NaN.

bool starts_with_nan(Rows rows, uint row) {
  return (load_bits(locate(rows, min(row, rows.count - 1), 0), 0, F32) & 0x7fffffffu) > 0x7f800000u;
}

bool needs_repair() {
  if (THREAD == 0) blocks[0].x = 0;
  barrier();
  for (uint row = first_held + THREAD; row < first_held + BM; row += THREADS) {
#if ROLE == FOR_OUTPUT
    const bool is_lost = starts_with_nan(ROWS_OF(o, batch, held_head, args.q_len), row);
#elif ROLE == FOR_DQ
    const bool is_lost = starts_with_nan(ROWS_OF(dq, batch, held_head, args.q_len), row);
#else
    const bool is_lost = starts_with_nan(ROWS_OF(dk, batch, held_head, args.kv_len), row) ||
                         starts_with_nan(ROWS_OF(dv, batch, held_head, args.kv_len), row);
#endif
    if (is_lost) atomicOr(blocks[0].x, 1);
  }
  barrier();
  const bool has_any = blocks[0].x != 0;
  barrier();
  return has_any;
}
