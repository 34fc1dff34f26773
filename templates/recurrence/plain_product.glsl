// A step's product in f32 arithmetic. A thread has TM sequences and four columns, over its slice of the depth. It
// reads them straight from memory, in which layout.glsl has put each load of the workgroup in one piece.

const uint kQuads = BN / 4, kGroups = BM / TM, kSteps = kChunks / SLICES;

vec4 products[TM];

uint own_slice() { return THREAD / (kQuads * kGroups); }
uint own_quad() { return THREAD % kQuads; }
uint own_group() { return THREAD / kQuads % kGroups; }

// A column of the result for each of the thread's.
mat4 load_weights(Address tile, uint step) {
  const Address first = advance(tile, own_slice() * kQuads + own_quad(), 4 * BYTES_OF(DTYPE));
  mat4 weights;
  [[unroll]] for (uint column = 0; column < 4; ++column) {
    const uvec4 bits = load_chunk(advance(first, 4 * step + column, SLICES * kQuads * 4 * BYTES_OF(DTYPE)), 4, DTYPE, 16);
    [[unroll]] for (uint k = 0; k < 4; ++k) weights[column][k] = chunk_element(bits, k, DTYPE);
  }
  return weights;
}

void add_step(mat4 weights, Address vectors, uint step) {
  const uint own = own_slice() * kGroups + own_group();
  [[unroll]] for (uint line = 0; line < TM; ++line) {
#if RESIDENT
    const vec4 values = resident_vectors[own + (step * TM + line) * SLICES * kGroups];
#else
    const vec4 values = uintBitsToFloat(Load16(advance(advance(vectors, own, 16), step * TM + line, SLICES * kGroups * 16)).at[0]);
#endif
    [[unroll]] for (uint i = 0; i < 16; ++i) products[line][i % 4] = fma(values[i / 4], weights[i % 4][i / 4], products[line][i % 4]);
  }
}

#if HELD > 0
mat4 held[HELD];
#endif

void hold_weights(Address weights) {
#if HELD > 0
  [[unroll]] for (uint step = 0; step < HELD; ++step) held[step] = load_weights(weights, step);
#endif
}

void multiply(Address weights, Address vectors) {
  [[unroll]] for (uint line = 0; line < TM; ++line) products[line] = vec4(0);
#if HELD > 0
  [[unroll]] for (uint step = 0; step < HELD; ++step) add_step(held[step], vectors, step);
#endif
  for (uint step = HELD; step < kSteps; ++step) add_step(load_weights(weights, step), vectors, step);
}

void lay_products(uint first) {
  [[unroll]] for (uint line = 0; line < TM; ++line) partials[first + (own_group() * TM + line) * PITCH + own_quad()] = floatBitsToUint(products[line]);
}
