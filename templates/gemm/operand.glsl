// A or B as lines of K elements: a line is a row of op(A) or a column of op(B).
// Either K or the lines run along memory; `pitch` steps along the other.

struct Operand {
  Address origin;
  uint pitch;  // bytes
  uint bytes;  // of an element
  uint lines;  // from the origin to the edge of the matrix
};

Address locate(Operand operand, const bool k_contiguous, uint line, uint k) {
  return advance(advance(operand.origin, k_contiguous ? line : k, operand.pitch), k_contiguous ? k : line, operand.bytes);
}

Operand make_operand(Address matrix, const uint dtype, uint leading, const bool k_contiguous, uint line, uint lines, uint k) {
  Operand operand = Operand(matrix, leading * BYTES_OF_F32_OR_HALF(dtype), BYTES_OF_F32_OR_HALF(dtype), lines - line);
  operand.origin = locate(operand, k_contiguous, line, k);
  return operand;
}
