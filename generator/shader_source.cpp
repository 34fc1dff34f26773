#include "generator/shader_source.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Outside comments. Every start-up reads all shaders, so this makes one pass and copies nothing.
std::set<std::string_view> upper_case_words(std::string_view text) {
  std::set<std::string_view> words;
  std::size_t start = 0;
  bool is_upper = true;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : '\n';
    const bool is_lower = letter >= 'a' && letter <= 'z';
    is_upper = is_upper && !is_lower;
    if (is_lower || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') || letter == '_') continue;
    if (at > start && is_upper && text[start] >= 'A') words.insert(text.substr(start, at - start));
    if (letter == '/' && text.substr(at).starts_with("//")) at = std::min(text.find('\n', at), text.size());
    if (letter == '/' && text.substr(at).starts_with("/*")) at = std::min(text.find("*/", at + 2), text.size()) + 1;
    start = at + 1;
    is_upper = true;
  }
  return words;
}

}  // namespace

ShaderSource::ShaderSource(std::string path, const FileReader& read) : path_(std::move(path)) {
  expand(path_, read, 0);
  for (const std::string_view word : upper_case_words(text_)) macro_names_.emplace_back(word, Symbol(word));
}

void ShaderSource::expand(const std::string& path, const FileReader& read, int depth) {
  if (depth > kMaxIncludeDepth) fail<InputError>("the includes form a cycle");
  std::istringstream lines(read(path));
  text_ += fmt::format("#line 1 \"{}\"\n", path);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    if (!trim(line).starts_with("#include")) {
      text_.append(line).push_back('\n');
      continue;
    }
    with_context(fmt::format("{}:{}", path, number), [&] {
      const std::vector<std::string> pieces = split(line, '"');
      if (pieces.size() < 3) fail<InputError>("expected #include \"FILE\"");
      expand(pieces[1], read, depth + 1);
    });
    text_ += fmt::format("#line {} \"{}\"\n", number + 1, path);
  }
}

Variables ShaderSource::defines(const Scope& scope) const {
  Variables defines;
  for (const auto& [name, symbol] : macro_names_) {
    if (const auto value = scope.find(symbol)) defines.emplace_back(name, *value);
  }
  return defines;
}

std::string ShaderVariant::glsl() const {
  std::string text = "#version 460\n#extension GL_GOOGLE_cpp_style_line_directive : require\n";
  for (const auto& [name, value] : defines) text += fmt::format("#define {} {}\n", name, value);
  for (const auto& [name, body] : macros) text += fmt::format("#define {} {}\n", name, body);
  return text + source->text();
}

std::string ShaderVariant::key() const {
  // A path is not enough: users' kernels may name their files alike, and one may be edited and loaded again.
  std::string key = fmt::format("{} {}", digest(source->text()), subgroup_size);
  for (const auto& [name, value] : defines) key += fmt::format(" {}={}", name, value);
  for (const auto& [name, body] : macros) key += fmt::format("\n{} {}", name, body);
  return key;
}

}  // namespace vktune
