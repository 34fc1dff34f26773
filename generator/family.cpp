#include "generator/family.hpp"

#include "generator/attention/attention_problem.hpp"
#include "generator/conv/conv_problem.hpp"
#include "generator/gemm/gemm_problem.hpp"
#include "generator/pointwise/pointwise_problem.hpp"
#include "generator/reduce/reduce_problem.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {

const Family& find_family(std::string_view name) {
  static const auto* const kFamilies =
      new std::vector<Family>{gemm_family(), conv_family(), attention_family(), reduce_family(), pointwise_family()};
  std::vector<std::string> names;
  for (const Family& family : *kFamilies) {
    if (family.name == lowercase(trim(name))) return family;
    names.push_back(family.name);
  }
  fail<InputError>("unknown op {}; vktune tunes {}", quote(name), join(names, ", "));
}

}  // namespace vktune
