#pragma once

#include <cstdint>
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

enum class Trend : std::uint8_t { failed, slower, faster, fixed, same, missing, added };

std::string_view to_string(Trend verdict);

struct Change {
  std::string name;
  Trend verdict = Trend::same;
  Timing before{};
  Timing after{};
  double margin = 0;  // the relative change that it had to pass

  double ratio() const { return before.time_ns > 0 ? after.time_ns / before.time_ns : 0; }
  bool is_regression() const { return verdict <= Trend::slower; }
};

struct Comparison {
  std::string before;  // the devices, with their drivers
  std::string after;
  std::vector<Change> changes{};  // by verdict, and then the most slowed first
};

/// A change counts if it passes both `threshold`, a share, and the noise of the two times. Two lone devices are
/// compared with each other, and otherwise those of one name. Throws InputError if nothing can be compared.
std::vector<Comparison> compare(const std::vector<Timings>& before, const std::vector<Timings>& after,
                                double threshold);

}  // namespace vktune
