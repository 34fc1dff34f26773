// Writes a `Fragment` of kLines lines as packed_fragment.glsl reads it. IS_B says which operand it is of.

void store_fragment(Address at, Fragment fragment) {
  if (!IN_LANE_ORDER(fragment, kLines)) {
    coopMatStore(fragment, Fragments(at).at, 0, (IS_B == 1 ? FN : FK) / 8, gl_CooperativeMatrixLayoutRowMajor);
    return;
  }
  [[unroll]] for (uint piece = 0; piece < PIECES(kLines); ++piece) {
    uvec4 bits = uvec4(0);
    [[unroll]] for (uint word = 0; word < PIECE_WORDS(kLines); ++word) {
      const uint element = element_of(IS_B == 0, piece, word);
      bits[word] = bits_of(Half2(fragment[element], fragment[element + 1]));
    }
    store_chunk(locate_piece(at, kLines, piece), bits, 4 * PIECE_WORDS(kLines));
  }
}
