#pragma once

#include <cstdint>
#include <string_view>

#include "ops/registry.hpp"

namespace vktune {

/// Lets a kernel report positions that are out of range; see templates/index/faults.glsl. The log must be the call's
/// last operand, and the code its only scalar.
class Reporter {
 public:
  /// One that reports nothing.
  Reporter() = default;

  /// `makes_values` says whether the kernel writes all of its output.
  Reporter(Submission& submission, std::string_view label, bool makes_values);

  void describe(Description& description) const { description.reads({"faults"}, log_); }
  void set_scalars(Scalars& scalars) const { scalars.add("code", label_); }

 private:
  std::int64_t label_ = 0;
  std::optional<Tensor> log_;
};

Reporter reporter_of(Submission& submission, const Lookup& lookup, bool makes_values);

/// Gives the call its last operand, and what else templates/index/faults.glsl needs.
void declare_faults(Call& call, const View& log);

void describe_coordinates(Description& description, const Lookup& lookup);

/// What `add_places` makes of each entry's position in a table.
struct Numbering {
  Sizes entries;           // the values' shape, with 1 for the axes along which nothing is to change
  Sizes steps;             // what a step along each of the table's axes adds
  std::int64_t count = 0;  // the places; this is also the number of an entry that is left out
  std::int64_t padding = -1;
};

/// Returns a dense tensor of i32 or i64 with the place of each entry, and reports the positions that are out of range.
Tensor add_places(Submission& submission, const Lookup& lookup, const Numbering& numbering);

/// A lookup with a node's coordinates, and no tensors yet. The values of those that are tensors go to `positions`.
Lookup read_coordinates(graph::NodeReader& reader, const char* label, Sizes& positions);

/// Beside the keys of its description, it has a list of coordinates. The operation's struct starts with its lookup.
template <typename Class>
graph::NodeKind lookup_node(const char* name) {
  std::vector<std::string> keys = graph::keys_of(*make_operation<Class>());
  keys.emplace_back("coordinates");
  const auto read = [name](graph::NodeReader& reader) {
    Sizes positions;
    typename Class::Fields fields{read_coordinates(reader, name, positions)};
    return reader.fill(make_operation<Class>(std::move(fields)), name, positions);
  };
  return {name, keys, read};
}

void run_gather(Dispatcher& dispatcher, const Lookup& operation);
void run_scatter(Dispatcher& dispatcher, const Lookup& operation);

void register_lookup_tests(Registry& registry);

}  // namespace vktune
