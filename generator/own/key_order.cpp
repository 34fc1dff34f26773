#include "generator/own/own_kernel.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// By first letters only: tools disagree on where digits and underscores go, and on whether case counts.
bool seems_sorted(const Json& object) {
  std::string initials;
  for (const auto& item : object.items()) {
    // Some formatters keep these two at the top.
    const bool is_title = item.value().is_string() && (item.key() == "name" || item.key() == "description");
    if (!is_title) initials += item.key().substr(0, 1);
  }
  return std::ranges::is_sorted(initials) || std::ranges::is_sorted(lowercase(initials));
}

/// Whether a launch would take one input in the other's place.
bool are_interchangeable(const TensorArgument& one, const TensorArgument& other) {
  const auto is_generic_float = [](const TensorArgument& each) { return !each.dtype || computes_in_f32(*each.dtype); };
  const bool may_share_dtype =
      one.dtype && other.dtype ? one.dtype == other.dtype : is_generic_float(one) && is_generic_float(other);
  return may_share_dtype && one.shape.size() == other.shape.size();
}

void check_tensors(const FieldReader& manifest, const Signature& signature) {
  for (auto one = signature.tensors.begin(); one != signature.tensors.end(); ++one) {
    const char* key = one->is_output ? "outputs" : "inputs";
    if (const Json& given = *manifest.find(key); given.is_array() || !seems_sorted(given)) continue;
    // Outputs that a launch makes are returned in order, whatever they look like.
    const auto other = std::find_if(one + 1, signature.tensors.end(), [&](const TensorArgument& each) {
      return each.is_output == one->is_output && (each.is_output || are_interchangeable(*one, each));
    });
    if (other == signature.tensors.end()) continue;
    fail<InputError>(
        R"(its keys are sorted, so the order of {0} and {1} may be lost, and a launch could swap them. Write '{2}' )"
        R"(as a list, in the order in which a launch takes them: [{{"name": "{0}", "shape": [...]}}, ...])",
        one->name, other->name, key);
  }
}

/// In a pass's values, a name means the pass's own if that came earlier, and otherwise the template's.
void check_pass_values(const Template& kernel, const Signature& signature) {
  for (const Pass& pass : kernel.passes) {
    for (const Definition& value : pass.values) {
      for (const Symbol used : value.expression.symbols()) {
        const bool is_outer = kernel.sources.contains(used.index()) ||
                              std::ranges::count(signature.sizes, used.name(), &Variables::value_type::first) > 0;
        if (!is_outer || used == value.symbol || std::ranges::count(pass.values, used, &Definition::symbol) == 0)
          continue;
        fail<InputError>(
            "its keys are sorted, so the order of a pass's 'values' may be lost, and with it which {} the value {} "
            "means. Give the pass's own another name",
            quote(used.name()), quote(value.symbol.name()));
      }
    }
  }
}

}  // namespace

void check_key_order(const Json& manifest, const Signature& signature, const Template& tuned,
                     const Template& reference) {
  const FieldReader fields(manifest);
  if (!seems_sorted(manifest) || !seems_sorted(fields.object("reference"))) return;
  check_tensors(fields, signature);
  check_pass_values(tuned, signature);
  check_pass_values(reference, signature);
}

}  // namespace vktune
