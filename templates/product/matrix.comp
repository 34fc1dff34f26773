// A product of bytes on KHR cooperative matrices, staged through shared memory. Both operands run along K.
//
//   workgroup   BM x BN results, from blocks that are SUBSTEPS fragments deep
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments of FM x FN

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#include "product/tile.glsl"

#if DTYPE == I8
#define Byte int8_t
#define Sum int
#else
#define Byte uint8_t
#define Sum uint
#endif
#define FragmentA coopmat<Byte, gl_ScopeSubgroup, FM, FK, gl_MatrixUseA>
#define FragmentB coopmat<Byte, gl_ScopeSubgroup, FK, FN, gl_MatrixUseB>
#define FragmentC coopmat<Sum, gl_ScopeSubgroup, FM, FN, gl_MatrixUseAccumulator>

// A fragment must start at an element of the array.
#if FK >= 16
#define UNIT 16
shared uvec4 scratch[SCRATCH_BYTES / UNIT];
#else
#define UNIT 8
shared uvec2 scratch[SCRATCH_BYTES / UNIT];
#endif

#ifndef INTERFACE_ONLY
layout(buffer_reference, buffer_reference_align = 16) buffer Results { uvec4 at[]; };

const uint kWidth = BK / 16, kPitch = (BK + 16) / UNIT;  // a line's chunks of 16 bytes, and its units with the padding
const uint kLoadsLeft = CEIL_DIV(BM * kWidth, THREADS), kLoadsRight = CEIL_DIV(BN * kWidth, THREADS);
uvec4 fetched_left[kLoadsLeft], fetched_right[kLoadsRight];
FragmentC sums[FRAGMENTS_M][FRAGMENTS_N];

// The line and the chunk of a thread's load.
uvec2 place_of(const uint load) { return uvec2(gl_LocalInvocationID.x / kWidth + load * (THREADS / kWidth), gl_LocalInvocationID.x % kWidth); }

// Lines past the edge repeat the last; their results are never stored.
uvec4 fetch(Lines lines, Index first_line, Tile tile, Index first_k, const uint load) {
  const ivec2 place = ivec2(place_of(load));
  const Index line = min(first_line + place.x, lines.count - 1), k = first_k + 16 * place.y;
  return k < tile.k_count ? Load16(element_at(lines.first, line * lines.pitch + tile.k_begin + k, 1)).at[0] : uvec4(0);
}

void fetch_blocks(Lines left, Lines right, Tile tile, Index first_k) {
  [[unroll]] for (uint i = 0; i < kLoadsLeft; ++i) fetched_left[i] = fetch(left, tile.row, tile, first_k, i);
  [[unroll]] for (uint i = 0; i < kLoadsRight; ++i) fetched_right[i] = fetch(right, tile.column, tile, first_k, i);
}

void stage(const uint first_line, const uint lines, const uint load, uvec4 chunk) {
  const uvec2 place = place_of(load);
  if ((load + 1) * THREADS > lines * kWidth && place.x >= lines) return;
  const uint at = (first_line + place.x) * kPitch + place.y * 16 / UNIT;
#if UNIT == 16
  scratch[at] = chunk;
#else
  scratch[at] = chunk.xy;
  scratch[at + 1] = chunk.zw;
#endif
}

void multiply(uvec2 corner) {
  [[unroll]] for (uint k = 0; k < BK; k += FK) {
    FragmentA a[FRAGMENTS_M];
    FragmentB b[FRAGMENTS_N];
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      coopMatLoad(b[j], scratch, (BM + corner.y + j * FN) * kPitch + k / UNIT, kPitch, gl_CooperativeMatrixLayoutColumnMajor);
    }
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
      coopMatLoad(a[i], scratch, (corner.x + i * FM) * kPitch + k / UNIT, kPitch, gl_CooperativeMatrixLayoutRowMajor);
    }
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
      [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) sums[i][j] = coopMatMulAdd(a[i], b[j], sums[i][j]);
    }
  }
}

// A whole fragment of aligned rows goes straight to memory, and any other through shared memory.
void store_fragment(Tile tile, Index row, Index column, FragmentC fragment) {
  if (STORES_FRAGMENTS == 1 && row + FM <= args.m && column + FN <= args.n) {
    const Address at = PARTIAL == 1 ? element_at(args.partials, (tile.slab * args.m + row) * args.n + column, 4)
                                    : element_at(args.target, target_offset(tile.matrix, row, column), 4);
    coopMatStore(fragment, Results(at).at, 0, uint(PARTIAL == 1 ? args.n : args.target_strides[1]) / 4, gl_CooperativeMatrixLayoutRowMajor);
    return;
  }
  const uint kWords = UNIT / 4, first = gl_SubgroupID * FM * FN / kWords;
  coopMatStore(fragment, scratch, first, FN / kWords, gl_CooperativeMatrixLayoutRowMajor);
  subgroupBarrier();
  [[dont_unroll]] for (uint i = gl_SubgroupInvocationID; i < FM * FN; i += SUBGROUP) {
    put_sum(tile, row + int(i / FN), column + int(i % FN), int(scratch[first + i / kWords][i % kWords]));
  }
  subgroupBarrier();
}

void main() {
  const Tile tile = find_tile();
  const Lines left = lines_of(true, tile.matrix, PACKS_LEFT == 1, args.extent), right = lines_of(false, tile.matrix, PACKS_RIGHT == 1, args.extent);
  const uvec2 corner = uvec2(gl_SubgroupID % SUBGROUPS_M * FRAGMENTS_M * FM, gl_SubgroupID / SUBGROUPS_M * FRAGMENTS_N * FN);
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) sums[i][j] = FragmentC(0);
  }

  // The next blocks travel to registers while the current ones are multiplied.
  fetch_blocks(left, right, tile, 0);
  [[dont_unroll]] for (Index first_k = 0; first_k < tile.k_count; first_k += BK) {
    [[unroll]] for (uint i = 0; i < kLoadsLeft; ++i) stage(0, BM, i, fetched_left[i]);
    [[unroll]] for (uint i = 0; i < kLoadsRight; ++i) stage(BM, BN, i, fetched_right[i]);
    fetch_blocks(left, right, tile, first_k + BK);
    barrier();
    multiply(corner);
    barrier();
  }

  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      store_fragment(tile, tile.row + int(corner.x + i * FM), tile.column + int(corner.y + j * FN), sums[i][j]);
    }
  }
}
#endif
