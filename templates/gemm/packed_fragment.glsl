// A fragment in a packed operand. In lane order, each thread's registers are stored side by side, so that one vector
// load fills them and no shared memory is needed. Writer and reader need not know which elements a thread holds, only
// that the type fixes it. Where threads hold copies of elements, or with BY_ROWS, a fragment is stored row-major.
// BY_SWAPPED_LANES swaps the middle words of A's chunks, which is the order of NVIDIA's registers.

#define FRAGMENT_BYTES(lines) (lines * FK * 2)
#define PIECE_WORDS(lines) min(FRAGMENT_BYTES(lines) / SUBGROUP / 4, 4)
#define PIECES(lines) (FRAGMENT_BYTES(lines) / SUBGROUP / 4 / PIECE_WORDS(lines))
#define IN_LANE_ORDER(fragment, lines) (LANE_ORDER != BY_ROWS && fragment.length() * SUBGROUP == lines * FK)

layout(buffer_reference, buffer_reference_align = 16) buffer Fragments { uvec4 at[]; };

Address locate_piece(Address fragment, const uint lines, uint piece) {
  const uint bytes = 4 * PIECE_WORDS(lines);
  return advance(advance(fragment, gl_SubgroupInvocationID, bytes), piece, SUBGROUP * bytes);
}

// The first of the two elements that a word of a piece holds.
uint element_of(const bool is_a, const uint piece, const uint word) {
  const bool swaps = is_a && LANE_ORDER == BY_SWAPPED_LANES && PIECE_WORDS(FM) == 4;
  return 8 * piece + 2 * (swaps && word % 3 != 0 ? 3 - word : word);
}

// Macros, because GLSL has no function over several array or matrix types.
#define LOAD_PIECES(pieces, address, lines)                                            \
  [[unroll]] for (uint piece = 0; piece < PIECES(lines); ++piece) {                    \
    pieces[piece] = load_chunk(locate_piece(address, lines, piece), PIECE_WORDS(lines), F32, 16); \
  }

#define MAKE_FRAGMENT(fragment, is_a, pieces, address, lines, columns)                                \
  if (IN_LANE_ORDER(fragment, lines)) {                                                               \
    [[unroll]] for (uint word = 0; word < PIECES(lines) * PIECE_WORDS(lines); ++word) {               \
      const Half2 pair = halves_of(pieces[word / 4][word % 4]);                                       \
      fragment[element_of(is_a, word / 4, word % 4)] = pair.x;                                        \
      fragment[element_of(is_a, word / 4, word % 4) + 1] = pair.y;                                    \
    }                                                                                                 \
  } else {                                                                                            \
    coopMatLoad(fragment, Fragments(address).at, 0, columns / 8, gl_CooperativeMatrixLayoutRowMajor); \
  }
