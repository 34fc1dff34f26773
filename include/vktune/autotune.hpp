#pragma once

namespace vktune {

/// While it is on, a problem that keeps taking time is tuned where it runs: a call pauses while the best few configs
/// are verified and timed, and the winner is stored in the device's database. It is for the whole process, and starts
/// as `VKTUNE_AUTOTUNE` says, so off by default.
void set_autotune(bool is_on);
bool is_autotuning();

}  // namespace vktune
