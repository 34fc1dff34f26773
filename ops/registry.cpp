#include "ops/registry.hpp"

namespace vktune {
namespace {

const Registry& registry() {
  static const auto* const kRegistry = [] {  // never freed: other threads may still dispatch during exit
    auto* const all = new Registry;
    for (const auto add : kFolders) add(*all);
    return all;
  }();
  return *kRegistry;
}

}  // namespace

std::span<const Family> built_in_families() {
  return registry().families;
}

std::span<const SelfTest> self_tests() {
  return registry().tests;
}

const graph::Extensions& graph::extensions() {
  return registry();
}

}  // namespace vktune
