#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace vktune {

/// Bytes of one segment of memory.
struct Stretch {
  std::uint64_t rank = 0;  // of its segment, by age
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  std::uint64_t end() const { return address + bytes; }
};

/// Free stretches, in the order of rank and address. Neighbours in one segment merge. It is a treap whose nodes know
/// the widest hole below them, so that every member takes logarithmic time.
class Holes {
 public:
  Holes();
  Holes(const Holes&) = delete;
  Holes& operator=(const Holes&) = delete;
  ~Holes();

  void add(Stretch stretch);

  /// Cuts them from the start of the first hole that is wide enough.
  std::optional<Stretch> take(std::uint64_t bytes);

  /// Whether one hole has all of it.
  bool contains(const Stretch& stretch) const;

  /// It must be a whole hole.
  void remove(const Stretch& hole);

  /// Returns the bytes.
  std::uint64_t move_to(Holes& other);

 private:
  struct Node;
  std::unique_ptr<Node> root_;
};

}  // namespace vktune
