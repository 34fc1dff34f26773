#pragma once

// The tuner and its worker exchange one JSON object a line. Requests have an "op":
//   open     {device, manifests, code}  no reply, unless {"error"}
//   prepare  {problem, config}  ->  {"compiled", "fingerprint"} at any later time
//   discard  {problem, config}  no reply
//   measure  {contest}          ->  any number of {"doing", "config"}, then {"trials"} or {"error"}
//   peak     {}                 ->  {"ceilings"} or {"error"}

#include <nlohmann/json.hpp>

#include "db/records.hpp"
#include "support/json.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

/// What the worker is about to do, so that a crash or a hang can be laid at the right door.
enum class Activity : std::uint8_t { setting_up, compiling, verifying, timing };

inline Json to_message(const Contest& contest) {
  return {{"op", "measure"},
          {"problem", contest.problem},
          {"configs", contest.configs},
          {"is_screening", contest.is_screening},
          {"seconds", contest.seconds}};
}

inline Contest contest_from(const Json& message) {
  return {.problem = message.at("problem"),
          .configs = message.at("configs"),
          .is_screening = message.at("is_screening"),
          .seconds = message.at("seconds")};
}

inline Json to_message(const Trial& trial) {
  return {{"outcome", trial.outcome}, {"time_ns", trial.time_ns}, {"min_ns", trial.min_ns},
          {"max_ns", trial.max_ns},   {"samples", trial.samples}, {"max_error", trial.max_error},
          {"message", trial.message}};
}

inline Trial trial_from(const Json& message) {
  return {.outcome = message.at("outcome"),
          .time_ns = message.at("time_ns"),
          .min_ns = message.at("min_ns"),
          .max_ns = message.at("max_ns"),
          .samples = message.at("samples"),
          .max_error = message.at("max_error"),
          .message = message.at("message")};
}

}  // namespace vktune
