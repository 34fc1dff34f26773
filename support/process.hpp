#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/clock.hpp"

namespace vktune {

/// One end of a line-by-line conversation between two processes. Owns its socket.
class Channel {
 public:
  enum class Status : std::uint8_t { line, closed, timed_out };

  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// From any thread. A peer that has gone is no error here: the next `receive` says so.
  void send(std::string_view line);

  /// Waits for a line. An interrupt (see catch_interrupts) ends the wait as the deadline does.
  Status receive(std::string& line, Clock::time_point deadline = Clock::time_point::max());

 private:
  int socket_;
  std::mutex sending_;
  std::string pending_;
};

/// A spawned program with a channel to it. Destroying it kills the program.
class ChildProcess {
 public:
  explicit ChildProcess(const std::filesystem::path& program);

  /// For a command: the channel gets what it prints.
  ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments);

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Channel& channel() { return channel_; }

  /// Kills the program if it still runs, and says how it ended, such as "Segmentation fault".
  std::string finish();

 private:
  int pid_ = 0;
  Channel channel_;
};

/// In a program that ChildProcess spawned: the socket to the parent. From this call on, the program ends when its
/// parent does, whatever its threads are doing.
std::optional<int> attach_to_parent();

}  // namespace vktune
