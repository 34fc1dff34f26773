#pragma once

#include "generator/family.hpp"
#include "generator/view.hpp"
#include "vktune/compaction.hpp"

namespace vktune {

/// All that decides the plan of a compaction or an expansion. Its views are the family's operands, in their order.
struct CompactLayout {
  enum Slot : std::uint8_t { kMask, kTally, kWhole, kPicked, kCoordinates, kRanks, kSpread, kSlots };
  static constexpr std::array<const char*, kSlots> kNames = {"mask",        "given_tally", "whole", "picked",
                                                             "coordinates", "ranks",       "spread"};

  std::array<std::optional<View>, kSlots> views{};
  Marks marks = Marks::nonzero;
  bool adds = false;
};

/// What templates/compact/marks.glsl and tally.part.json need. The mask is row-major.
void declare_marks(Call& call, const View& mask, Marks marks);

Call compact_call(const CompactLayout& layout, ProblemPtr problem);

/// The problem that a call is tuned as.
ProblemPtr compact_problem(const CompactLayout& layout);

Family compact_family();

}  // namespace vktune
