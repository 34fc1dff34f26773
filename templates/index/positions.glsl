// Tensors of i32 or i64 positions. One is read as the two words of an i64, so that an error can name any value.

uvec2 read_position(Address first, Index offset, const uint size) {
  return size == 8 ? read_long(first, offset) : words_of(Index(int(Load4(element_at(first, offset, 4)).at[0])));
}

void write_position(Address first, Index offset, Index position, const uint size) {
  store_bytes(element_at(first, offset, size), uvec4(words_of(position), 0, 0), size, size);
}

bool is_within(uvec2 words, Index position, Index size) {
  return words_of(index_of(words)) == words && position >= 0 && position < size;
}
