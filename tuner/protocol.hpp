#pragma once

// The tuner and its worker exchange one JSON object a line. Requests have an "op":
//   open     {device, manifests, code}  no reply, unless {"error"}
//   prepare  {candidate}        ->  {"compiled", "fingerprint", "seconds"} at any later time
//   discard  {candidate}        no reply
//   measure  {contest}          ->  any number of {"doing", "config"}, then {"trials"} or {"error"}
//   peak     {}                 ->  {"ceilings"} or {"error"}
//   prove    {index}            ->  {"verdict"} or {"error"}, of that one of `ProofBook::all`

#include <nlohmann/json.hpp>

#include "runtime/verification/proof_book.hpp"
#include "support/json.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

/// What the worker is about to do, so that a crash or a hang can be laid at the right door.
enum class Activity : std::uint8_t { setting_up, compiling, verifying, timing };

using Message = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, problem, config)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contest, problem, configs, is_screening, is_survey, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, outcome, time_ns, min_ns, max_ns, samples, max_error, message, statistics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, kind, message, config)

}  // namespace vktune
