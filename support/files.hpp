#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace vktune {

/// The whole file. Throws InputError, without the path, if it is unreadable or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::uint64_t limit);

/// Writes so that a reader sees the old file or the new one, never a part.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace vktune
