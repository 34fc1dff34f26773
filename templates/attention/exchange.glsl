// What needs to know where a fragment's elements are:
//
//   find_places    each element's row and column
//   across_rows    each element becomes the maximum or the sum of its row
//   as_left        the scores from column `first` on, as the left operand of a product
//
// With DIRECT the driver does these in registers. Otherwise they go through shared memory.

#if DIRECT
#extension GL_NV_cooperative_matrix2 : require

float place_at(const in uint row, const in uint column, const in float unused) { return uintBitsToFloat(0x4b000000u | row * FN + column); }
float larger_of(const in float one, const in float other) { return max(one, other); }
float sum_of(const in float one, const in float other) { return one + other; }

void prepare_places() {}

Fragment find_places() {
  Fragment places;
  coopMatPerElementNV(places, Fragment(0), place_at);
  return places;
}

Fragment across_rows(Fragment values, const bool is_maximum) {
  Fragment result;
  if (is_maximum) coopMatReduceNV(result, values, gl_CooperativeMatrixReduceRowNV, larger_of);
  if (!is_maximum) coopMatReduceNV(result, values, gl_CooperativeMatrixReduceRowNV, sum_of);
  return result;
}

float leading_term(const in uint row, const in uint column, const in float value) { return uintBitsToFloat(floatBitsToUint(value) + 0x8000u & 0xffff0000u); }

// To the 8 bits of a bf16, as NVIDIA's conversion of a matrix truncates. A NaN stays one.
float nearest_bf16(const in uint row, const in uint column, const in float value) {
  precise const float shifted = fma(value, 65536, value);
  precise const float rounded = fma(value, -65536, shifted);
  return rounded;
}

Left as_left(const uint which, const uint i, const uint first) {
  Left left;
  Fragment rest = scores[which][i][first];
#if DTYPE == F32
  rest = rest * kTermScale;
  FOR_EACH(term, TERMS - 1) {
    Fragment leading;
    coopMatPerElementNV(leading, rest, leading_term);
    left[term] = FragmentA(leading);
    rest -= leading;
  }
#elif DTYPE == BF16
  coopMatPerElementNV(rest, scores[which][i][first], nearest_bf16);
#endif
  left[TERMS - 1] = FragmentA(rest);
  return left;
}
#else
void prepare_places() {
  FOR_EACH(turn, CEIL_DIV(FM * FN, THREADS)) {
    const uint index = THREAD + turn * THREADS;
    if (index < FM * FN) place_table[index] = 0x4b000000u | index;
  }
  barrier();
}

// Loaded anew wherever it is needed, so that it takes no registers elsewhere.
Fragment find_places() {
  Fragment places;
  coopMatLoad(places, place_table, 0, FN, ROW_MAJOR);
  return places;
}

Fragment across_rows(Fragment values, const bool is_maximum) {
  const uint kChunks = FN / 4;
  coopMatStore(values, strips, strip_floats(), kChunks, ROW_MAJOR);
  sync_strip();
  FOR_EACH_ITEM(row, FM) {
    // Rows start at different chunks, which lie in different banks.
    const uint first = strip_floats() + row * kChunks;
    vec4 parts = uintBitsToFloat(strips[first + row / 2 % kChunks]);
    FOR_EACH(c, kChunks - 1) {
      const vec4 more = uintBitsToFloat(strips[first + (row / 2 + c + 1) % kChunks]);
      parts = is_maximum ? max(parts, more) : parts + more;
    }
    const float whole = is_maximum ? max(max(parts.x, parts.y), max(parts.z, parts.w)) : parts.x + parts.y + (parts.z + parts.w);
    FOR_EACH(c, kChunks) strips[first + (row / 2 + c) % kChunks] = uvec4(floatBitsToUint(whole));
  }
  sync_strip();
  coopMatLoad(values, strips, strip_floats(), kChunks, ROW_MAJOR);
  sync_strip();
  return values;
}

Left as_left(const uint which, const uint i, const uint first) {
  FOR_EACH(j, FK / FN) coopMatStore(scores[which][i][first + j], strips, strip_floats() + j * FN / 4, FK / 4, ROW_MAJOR);
  sync_strip();
  Joined items[kLeftTurns];
  FOR_EACH_ITEM(item, kLeftChunks) FOR_EACH(part, JOINED) items[turn][part] = narrow(JOINED * item + part, 1);
  return make_left(items);
}
#endif
