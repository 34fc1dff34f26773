#pragma once

#include <array>
#include <bit>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "generator/view.hpp"

namespace vktune {

class Operation;

/// What an operation says of one of its tensors. Neighbours with one operand are the elements of an array.
struct Role {
  const char* name = "";       // in messages
  const char* operand = name;  // in manifests
  const char* key = name;      // in graphs. An updated tensor is read under its name, and made under its key.
  bool fuses = false;          // a graph may put a formula here: an epilogue if it is written, else a producer
  bool is_movable = false;     // its rows may lie anywhere, so a graph may put them into a concatenation
  bool is_required = false;    // in a graph, though the operation's field is optional
  int number = -1;             // follows the name in messages
};

enum class Use : std::uint8_t { read, written, updated };

struct TensorSlot : Role {
  Use use = Use::read;
  const Tensor* tensor = nullptr;                 // null if it is absent
  const std::optional<Tensor>* holder = nullptr;  // null if it cannot be

  bool is_written() const { return use != Use::read; }
  std::string label() const;
};

/// An enum's value, with the names of all its values.
struct ChoiceField {
  const std::uint8_t* value = nullptr;
  std::span<const std::string_view> names;
};

/// A field that a graph's node may set.
struct Setting {
  const char* name = "";
  std::variant<const bool*, const std::optional<bool>*, const std::int64_t*, const double*,
               const std::optional<double>*, const Scalar*, const std::string*, const Sizes*,
               const std::array<std::int64_t, 2>*, const std::array<double, 2>*, ChoiceField>
      field;
};

struct DrawSlot {
  const std::uint64_t* seed = nullptr;
  const std::uint64_t* offset = nullptr;
  bool is_needed = true;
};

/// The fields of an operation, as it lists them in `Operation::describe`. It points into the operation.
/// The plan cache's key, the checks of spans and overlaps, and the operation's node in a graph all follow from it.
class Description {
 public:
  /// Dispatch makes one for every call, so it gives the memory, and gets no settings and no draws.
  Description(const Operation& operation, std::pmr::memory_resource* memory);
  explicit Description(const Operation& operation);

  /// For an operation that wraps another.
  void include(const Operation& operation);

  template <typename Field>
  void reads(const Role& role, const Field& tensor) {
    add(role, Use::read, tensor);
  }
  template <typename Field>
  void writes(const Role& role, const Field& tensor) {
    add(role, Use::written, tensor);
  }
  template <typename Field>
  void updates(const Role& role, const Field& tensor) {
    add(role, Use::updated, tensor);
  }

  /// A field that changes the plan.
  template <typename Field>
  void option(const char* name, const Field& field) {
    depends_on(field);
    argument(name, field);
  }

  /// The same for an enum, with `names` in its order. Throws InputError for a value that it lacks.
  template <typename Enum>
  void option(const char* name, const Enum& field, std::span<const std::string_view> names) {
    static_assert(sizeof field == 1);
    if (static_cast<std::size_t>(field) >= names.size()) refuse_choice(name);
    depends_on(field);
    if (is_full_) settings_.push_back({name, ChoiceField{reinterpret_cast<const std::uint8_t*>(&field), names}});
  }

  /// A field that only reaches the kernels' scalars, so that a new value needs no new plan.
  template <typename Field>
  void argument(const char* name, const Field& field) {
    if (is_full_) settings_.push_back({name, &field});
  }

  /// Whatever else changes the plan.
  template <typename... Values>
  void depends_on(const Values&... values) {
    (add_to_key(values), ...);
  }

  void draws(const DrawSlot& draw) {
    if (is_full_) draws_.push_back(draw);
  }

  /// Skips the search for overlapping tensors, which takes the square of their number.
  void trust_overlaps() { trusts_overlaps_ = true; }

  std::span<const std::int64_t> key() const {
    return {long_key_.empty() ? short_key_.data() : long_key_.data(), key_size_};
  }
  std::span<const TensorSlot> slots() const { return slots_; }
  const std::vector<Setting>& settings() const { return settings_; }
  const std::vector<DrawSlot>& draws() const { return draws_; }
  bool trusts_overlaps() const { return trusts_overlaps_; }

 private:
  [[noreturn]] static void refuse_choice(const char* name);

  // Every call builds a description. Out of line, or with a `push_back` for each word, that is most of a dispatch.

  [[gnu::always_inline]] std::int64_t* extend_key(std::size_t words) {
    const std::uint32_t first = std::exchange(key_size_, key_size_ + static_cast<std::uint32_t>(words));
    return key_size_ <= short_key_.size() ? short_key_.data() + first : extend_long_key(first);
  }

  [[gnu::always_inline]] void add(const Role& role, Use use, const Tensor& tensor) {
    slots_.push_back({role, use, &tensor});
    add_layout(tensor);
  }

  [[gnu::always_inline]] void add(const Role& role, Use use, const std::optional<Tensor>& tensor) {
    slots_.push_back({role, use, tensor ? &*tensor : nullptr, &tensor});
    tensor ? add_layout(*tensor) : depends_on(-1);
  }

  std::int64_t* extend_long_key(std::size_t first);
  void add_layout(const Tensor& tensor);
  void add_text(std::string_view text);

  template <typename Value>
  [[gnu::always_inline]] void add_to_key(const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      add_text(value);
    } else if constexpr (std::ranges::range<Value>) {
      *extend_key(1) = std::ssize(value);
      for (const auto each : value) add_to_key(each);
    } else if constexpr (requires { value.has_value(); }) {
      *extend_key(1) = value.has_value();
      if (value) add_to_key(*value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      *extend_key(1) = std::bit_cast<std::int64_t>(value);
    } else {
      *extend_key(1) = static_cast<std::int64_t>(value);
    }
  }

  bool is_full_ = false;
  bool trusts_overlaps_ = false;
  std::uint32_t key_size_ = 0;
  std::array<std::int64_t, 128> short_key_;
  std::vector<std::int64_t> long_key_;  // once the other is too short
  std::pmr::vector<TensorSlot> slots_;
  std::vector<Setting> settings_;
  std::vector<DrawSlot> draws_;
};

}  // namespace vktune
