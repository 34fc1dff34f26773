#include "ops/sort/grouping.hpp"

#include "ops/sort/sort.hpp"

namespace vktune {

Grouping add_grouping(Submission& submission, const Tensor& places, std::int64_t /*last_place*/) {
  const Sort sort{.input = places,
                  .output = submission.temporary(View::dense(places.dtype, places.shape)),
                  .indices = submission.temporary(View::dense(DType::i64, places.shape))};
  Described<Sort>(sort).add_to(submission);
  return {.places = sort.output, .order = sort.indices};
}

}  // namespace vktune
