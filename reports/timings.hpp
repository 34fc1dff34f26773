#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace vktune {

struct Timing {
  double time_ns = 0;   // 0 if it failed
  double noise_ns = 0;  // how far the time may be off; 0 where the file does not say
};

/// What one device measured.
struct Timings {
  std::string device;  // empty where the file does not say
  std::string driver;
  std::map<std::string, Timing> by_name{};
};

/// From a database, an export, or the JSON of `vktune bench`, `vktune.versus` or Google Benchmark. Throws InputError.
std::vector<Timings> read_timings(const std::filesystem::path& path);

}  // namespace vktune
