#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "generator/expression.hpp"

namespace vktune {

/// Gives a file by its path under templates/. Throws InputError.
using FileReader = std::function<std::string(const std::string& path)>;

/// Generated GLSL by macro, such as {"SQUARE(x)", "x * x"}. Each is one line.
using Macros = std::vector<std::pair<std::string, std::string>>;

constexpr int kMaxIncludeDepth = 16;

/// A file of GLSL, with its hash and macros, and cut at its includes.
struct FileScan;

/// By path. Shaders share most of their files, and every start-up reads them all.
using FileScans = std::map<std::string, std::shared_ptr<const FileScan>>;

/// A shader with its includes expanded. #line directives keep each file's name and lines for error messages.
class ShaderSource {
 public:
  ShaderSource(std::string path, const FileReader& read, FileScans* scans = nullptr);

  const std::string& path() const { return path_; }
  std::string text() const;
  bool includes(const std::string& path) const { return files_.contains(path); }  // or is that file

  /// Of the code, so not of comments or white space.
  const std::string& hash() const { return hash_; }

  bool mentions(Symbol macro) const { return macro_names_.contains(macro.name()); }
  bool has_word(const std::string& word) const;  // not only a macro, but slow

  /// The scope's upper-case variables that the text mentions. Calls that differ only in others share a pipeline.
  Variables defines(const Scope& scope) const;

 private:
  void expand(const std::string& path, const FileReader& read, FileScans& scans, int depth);

  std::string path_;
  std::string hash_;
  FileScans files_;
  // These point into the files. Few shaders are ever compiled, so none keeps a copy of its text.
  std::vector<std::string_view> pieces_;
  std::map<std::string_view, Symbol> macro_names_;
};

/// A shader with a value for each macro: the unit of compilation.
struct ShaderVariant {
  std::shared_ptr<const ShaderSource> source;
  Variables defines;
  Macros macros{};
  std::uint32_t subgroup_size = 0;  // 0 leaves it to the driver

  /// Complete GLSL, which any compiler takes with no further arguments.
  std::string glsl() const;

  /// Tells variants apart within one process, more cheaply than `glsl`.
  std::string key() const;
};

}  // namespace vktune
