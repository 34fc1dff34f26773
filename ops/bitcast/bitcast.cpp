#include <algorithm>

#include "ops/registry.hpp"

namespace vktune {
namespace {

/// The same bytes, in row-major order, as another dtype. Only graphs have it: elsewhere it is a view.
class Bitcast final : public Operation {
 public:
  void describe(Description& description) const override {
    description.reads({"input"}, input_);
    description.writes({"output"}, output_);
  }

  Call call(Placement& placement) const override {
    graph::require_row_major(placement.at("output").view, "output");
    if (bytes_of(input_) != bytes_of(output_) || output_.dtype == DType::boolean)
      fail<InputError>("the output must have as many bytes as the input, and must not be boolean");
    placement.at("input").require_row_major();
    return {};
  }

  void add_to(Submission& submission) const override { add_copy(submission, as_words(output_), as_words(input_)); }

 private:
  static std::int64_t bytes_of(const Tensor& tensor) {
    return count_elements(tensor.shape) * static_cast<std::int64_t>(size_of(tensor.dtype));
  }

  /// As integers, whose copy keeps every bit.
  Tensor as_words(const Tensor& tensor) const {
    const std::size_t narrowest = std::min(size_of(input_.dtype), size_of(output_.dtype));
    const DType word = std::array{DType::u8, DType::i16, DType::i32}.at(std::min<std::size_t>(narrowest / 2, 2));
    const auto words = static_cast<std::int64_t>(size_of(tensor.dtype) / size_of(word));
    return {.data = tensor.data,
            .dtype = word,
            .shape = {count_elements(tensor.shape) * words},
            .offset = tensor.offset * words};
  }

  Tensor input_;
  Tensor output_;
};

}  // namespace

void register_bitcast(Registry& registry) {
  registry.nodes.push_back(graph::described_node("bitcast", [] { return std::make_shared<Bitcast>(); }));
}

}  // namespace vktune
