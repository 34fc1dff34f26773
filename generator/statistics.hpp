#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace vktune {

/// What a driver's compiler says of a shader. Drivers count in their own ways, and may not tell.
struct Statistics {
  std::optional<std::int64_t> registers{};
  std::optional<std::int64_t> spills{};
  std::optional<std::int64_t> shared_bytes{};

  /// Takes the larger of each, as for the passes of a plan.
  void raise_to(const Statistics& other) {
    registers = std::max(registers, other.registers);
    spills = std::max(spills, other.spills);
    shared_bytes = std::max(shared_bytes, other.shared_bytes);
  }

  auto operator<=>(const Statistics&) const = default;
};

struct StatisticKind {
  std::string_view name;
  std::optional<std::int64_t> Statistics::* value;
};

inline constexpr auto kStatisticKinds = std::to_array<StatisticKind>({
    {"registers", &Statistics::registers},
    {"spills", &Statistics::spills},
    {"shared_bytes", &Statistics::shared_bytes},
});

/// As a JSON object, with null for what is untold.
template <typename Object>
void to_json(Object& object, const Statistics& statistics) {
  for (const auto& [name, value] : kStatisticKinds)
    object[name] = (statistics.*value) ? Object(*(statistics.*value)) : Object();
}

template <typename Object>
void from_json(const Object& object, Statistics& statistics) {
  for (const auto& [name, value] : kStatisticKinds) {
    if (!object.at(name).is_null()) statistics.*value = object.at(name).template get<std::int64_t>();
  }
}

}  // namespace vktune
