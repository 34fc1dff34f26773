#include "ops/sort/grouping.hpp"

#include <algorithm>
#include <bit>

#include "ops/sort/order_problem.hpp"
#include "ops/sort/sort.hpp"

namespace vktune {

Grouping add_grouping(Submission& submission, const Tensor& places, std::int64_t last_place) {
  const auto needed =
      static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(last_place, 1))));
  const std::int64_t bits = places.dtype == DType::i32 ? std::min<std::int64_t>(needed, 31) : needed;
  const Sort sort{.input = places,
                  .output = submission.temporary(View::dense(sorted_dtype(places.dtype, bits), places.shape)),
                  .indices = submission.temporary(View::dense(DType::i32, places.shape))};
  Described<Sort>(sort, bits).add_to(submission);
  return {.places = sort.output, .order = sort.indices};
}

}  // namespace vktune
