#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/indexing.hpp"

namespace vktune {

enum class LookupKind : std::uint8_t { gather, scatter, combine };

struct LookupRequest {
  const Lookup* operation;
  LookupKind kind;
  Combine combine = Combine::add;
};

void add_launches(Submission& submission, const LookupRequest& request);

}  // namespace vktune
