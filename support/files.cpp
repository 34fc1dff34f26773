#include "support/files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

std::error_code write_in_place(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  return file ? std::error_code() : last_error();
}

/// It stops at the links that stand for open files, such as /dev/stdout.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    if (fs::canonical(path.parent_path(), error).string().starts_with("/proc/")) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 65536> block{};
  // In blocks, because a pipe has no size to check first.
  while (file) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > limit) {
      fail<InputError>("the file is larger than the limit of {}", format_bytes(static_cast<double>(limit)));
    }
  }
  if (!file.eof()) fail<InputError>("cannot read the file: {}", last_error().message());
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  const fs::path target = follow_links(path);
  const fs::file_status status = fs::symlink_status(target, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    error = write_in_place(path, bytes);  // a rename would replace the pipe or device itself
  } else {
    std::random_device random;
    fs::path temporary = target;
    temporary += fmt::format(".{:08x}{:08x}.tmp", random(), random());
    error = write_in_place(temporary, bytes);
    std::error_code ignored;
    if (fs::exists(status)) fs::permissions(temporary, status.permissions(), ignored);
    if (!error) fs::rename(temporary, target, error);
    if (error) fs::remove(temporary, ignored);
  }
  if (error) fail("cannot write {}: {}", printable(path.string()), error.message());
}

}  // namespace vktune
