// A fragment in a packed operand. In lane order, each thread's registers are stored side by side, so that one vector
// load fills them and no shared memory is needed. Writer and reader need not know which elements a thread holds, only
// that the type fixes it. Where threads hold copies of elements, or LANE_ORDER is 0, a fragment is stored row-major.

#define FRAGMENT_BYTES(lines) (lines * FK * 2)
#define LANE_BYTES(lines) (FRAGMENT_BYTES(lines) / SUBGROUP)
#define PIECE_BYTES(lines) min(LANE_BYTES(lines), 16)
#define IN_LANE_ORDER(fragment, lines) (LANE_ORDER == 1 && fragment.length() * SUBGROUP == lines * FK)

layout(buffer_reference, buffer_reference_align = 16) buffer Fragments { uvec4 at[]; };

Address locate_piece(Address at, const uint piece_bytes, uint piece) {
  return advance(advance(at, gl_SubgroupInvocationID, piece_bytes), piece, SUBGROUP * piece_bytes);
}

// Macros, because GLSL has no function over several matrix types.
#define LOAD_PACKED(fragment, address, lines, columns)                                                          \
  if (IN_LANE_ORDER(fragment, lines)) {                                                                         \
    [[unroll]] for (uint piece = 0; piece < LANE_BYTES(lines) / PIECE_BYTES(lines); ++piece) {                  \
      const uvec4 bits = load_chunk(locate_piece(address, PIECE_BYTES(lines), piece), PIECE_BYTES(lines) / 4, F32, 16); \
      [[unroll]] for (uint word = 0; word < PIECE_BYTES(lines) / 4; ++word) {                                   \
        const Half2 pair = halves_of(bits[word]);                                                               \
        fragment[8 * piece + 2 * word] = pair.x;                                                                \
        fragment[8 * piece + 2 * word + 1] = pair.y;                                                            \
      }                                                                                                         \
    }                                                                                                           \
  } else {                                                                                                      \
    coopMatLoad(fragment, Fragments(address).at, 0, columns / 8, gl_CooperativeMatrixLayoutRowMajor);           \
  }

#define STORE_PACKED(fragment, address, lines, columns)                                                         \
  if (IN_LANE_ORDER(fragment, lines)) {                                                                         \
    [[unroll]] for (uint piece = 0; piece < LANE_BYTES(lines) / PIECE_BYTES(lines); ++piece) {                  \
      uvec4 bits = uvec4(0);                                                                                    \
      [[unroll]] for (uint word = 0; word < PIECE_BYTES(lines) / 4; ++word) {                                   \
        bits[word] = bits_of(Half2(fragment[8 * piece + 2 * word], fragment[8 * piece + 2 * word + 1]));        \
      }                                                                                                         \
      store_chunk(locate_piece(address, PIECE_BYTES(lines), piece), bits, PIECE_BYTES(lines));                  \
    }                                                                                                           \
  } else {                                                                                                      \
    coopMatStore(fragment, Fragments(address).at, 0, columns / 8, gl_CooperativeMatrixLayoutRowMajor);          \
  }
