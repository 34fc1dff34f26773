#pragma once

#include <cstdint>

#include "ops/registry.hpp"

namespace vktune {

/// What a scatter does with its values. It has `Combine`'s values first.
enum class Writing : std::uint8_t { add, multiply, minimum, maximum, replace };

void run_gather(Dispatcher& dispatcher, const Lookup& operation);

/// `name` opens the message of an error.
void run_scatter(Dispatcher& dispatcher, std::string_view name, const Lookup& operation, Writing writing);

void register_lookup_tests(Registry& registry);

}  // namespace vktune
