#pragma once

// What scatters and segments share: how the values that meet become one. See templates/index/fold.glsl.

#include <array>
#include <optional>
#include <span>

#include "generator/field_reader.hpp"
#include "runtime/dispatch/placement.hpp"
#include "vktune/scatter.hpp"

namespace vktune {

constexpr auto kReducingNames =
    std::to_array<std::string_view>({"sum", "product", "minimum", "maximum", "mean", "first_maximum"});

/// A result starts from its element of a base, or else from an initial value.
struct Folding {
  Reducing kind = Reducing::sum;
  bool includes_start = false;  // if not, only a result with no values is its start
  bool is_in_place = false;     // the base is the table, so a result with no values need not be written
  std::int64_t padding = -1;

  void describe(Description& description) const { description.depends_on(kind, includes_start, is_in_place, padding); }

  /// `rows` is the number of positions that the padding may be among.
  void declare(Call& call, std::int64_t rows) const;
};

// For the two families' problems.

Reducing read_reducing(const FieldReader& fields, Reducing last);

/// Values whose reduction stays in range.
Distribution values_for(Reducing kind, DType dtype);

/// Positions among so many rows.
Distribution positions_among(std::int64_t rows);

/// 0 if there are no values.
double host_fold(Reducing kind, DType dtype, std::span<const double> values);

/// For results of about so many values each.
Tolerance fold_tolerance(Reducing kind, std::int64_t terms, DType stored);

}  // namespace vktune
