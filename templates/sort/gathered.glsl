// How many records a row has to sort, and which is the first to keep. With IS_GATHERED a selection has found both.

#if IS_GATHERED
#include "select/search.glsl"

Index size_of_row(Index row) { return Index(load_search(args.searches, row).found); }
uint first_kept(Index row) { return first_wanted(load_search(args.searches, row)); }
#else
Index size_of_row(Index row) { return args.row_length; }
uint first_kept(Index row) { return args.first_rank; }
#endif
