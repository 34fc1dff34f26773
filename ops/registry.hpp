#pragma once

// What a folder of ops/ needs to join the library. docs/operations.md walks through one.

#include <memory>
#include <vector>

#include "generator/family.hpp"
#include "graph/extensions.hpp"
#include "ops/folders.hpp"
#include "runtime/dispatch/operation.hpp"
#include "runtime/verification/self_test.hpp"
#include "support/fail.hpp"
#include "vktune/device.hpp"

namespace vktune {

/// Each folder ops/NAME defines `void register_NAME(Registry&)`, which the build finds.
struct Registry : graph::Extensions {
  std::vector<Family> families;
  std::vector<SelfTest> tests = runtime_self_tests();  // one for each template that is not tuned
};

/// An operation whose fields are a struct of the public API, which must outlive it.
template <typename Struct>
class OperationOn : public Operation {
 public:
  using Fields = Struct;

  explicit OperationOn(const Fields& fields) : fields_(&fields) {}

  const Fields& op() const { return *fields_; }

 private:
  const Fields* fields_;
};

/// The operation of such a struct, with a `kName` for messages.
template <typename Fields>
struct Described;

/// An operation that owns its struct, as a graph's must.
template <typename Class, typename... Options>
std::shared_ptr<Class> make_operation(typename Class::Fields fields = {}, Options... options) {
  struct Owner {
    explicit Owner(Class::Fields given, Options... more) : fields(std::move(given)), operation(fields, more...) {}

    Class::Fields fields;
    Class operation;
  };
  const auto owner = std::make_shared<Owner>(std::move(fields), options...);
  return {owner, &owner->operation};
}

/// The node of a graph that has the keys of its description. `finish` is that of `described_node`, if any.
template <typename Fields>
graph::NodeKind node_of(const std::string& name = Described<Fields>::kName, const auto&... finish) {
  return graph::described_node(name, [] { return make_operation<Described<Fields>>(); }, finish...);
}

// `template struct detail::Entry<Fields>;` gives the struct to `Device::run` and `Device::explain`.

template <typename Fields>
void detail::Entry<Fields>::run(Dispatcher& dispatcher, const Fields& operation) {
  run_operation(dispatcher, Described<Fields>::kName, Described<Fields>(operation));
}

template <typename Fields>
Selection detail::Entry<Fields>::explain(Dispatcher& dispatcher, const Fields& operation) {
  return with_context(Described<Fields>::kName,
                      [&] { return dispatcher.explain(call(dispatcher.engine().info(), operation)); });
}

template <typename Fields>
Call detail::Entry<Fields>::call(const DeviceInfo& device, const Fields& operation) {
  return call_of(Described<Fields>(operation), device);
}

}  // namespace vktune
