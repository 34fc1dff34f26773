#include "generator/shader_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <sstream>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {

struct FileScan {
  /// Text, and then an #include unless the file ends there.
  struct Piece {
    std::string text;
    std::optional<std::string> include{};
    std::string place{};  // of that directive
  };

  std::string hash;
  std::map<std::string, Symbol> macro_names;
  std::vector<Piece> pieces;
};

namespace {

/// Whether the space before `next` changes the meaning. `directive` is as much as there is of the current one.
bool needs_space(char last, char next, std::string_view directive) {
  constexpr std::string_view kDefine = "#define ";
  if (next == '(')
    return directive.starts_with(kDefine) && std::ranges::all_of(directive.substr(kDefine.size()), is_in_word);
  if (is_in_word(next)) return is_in_word(last);
  return (next == '=' || next == last) && std::string_view("+-*/%<>=!&|^#").find(last) != std::string_view::npos;
}

/// A line comment ends before its line break.
std::size_t last_of_comment(std::string_view text, std::size_t start) {
  const bool is_line = text[start + 1] == '/';
  const std::size_t end = std::min(text.find(is_line ? "\n" : "*/", start + 2), text.size());
  return is_line ? end - 1 : end + 1;
}

/// GLSL with no comments, and only the white space that has a meaning.
std::string bare_code(std::string_view text) {
  std::string code = "\n";
  std::size_t directive = 0;  // where in the code the current one starts; 0 outside one
  bool is_apart = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    const auto so_far = [&] { return std::string_view(code).substr(directive != 0 ? directive : code.size()); };
    if (letter == '\\' && next == '\n') {
      ++at;
    } else if (letter == '/' && (next == '/' || next == '*')) {
      at = last_of_comment(text, at);
      is_apart = true;
    } else if (letter == '\n' && directive != 0) {
      code += '\n';
      directive = 0;
      is_apart = true;
    } else if (letter == ' ' || letter == '\n' || letter == '\t') {
      is_apart = true;
    } else {
      if (std::exchange(is_apart, false) && needs_space(code.back(), letter, so_far())) code += ' ';
      if (letter == '#' && directive == 0) directive = code.size();
      code += letter;
    }
  }
  return code;
}

/// The include "vktune/real.glsl": the names of REAL, the dtype that a kernel computes in.
std::string declare_real() {
  std::string text;
  for (const DTypeRow& row : kDTypeTable) {
    if (row.arithmetic != row.dtype) continue;
    // GLSL's vectors of float, double and int64_t are vec, dvec and i64vec.
    const std::string prefix = std::string(row.glsl.substr(0, row.glsl == "float" ? 0 : 1)) +
                               (row.glsl.ends_with("_t") ? std::to_string(row.bits) : "");
    text += fmt::format("#if REAL == {}\n#define Real {}\n#define REAL_SIZE {}\n", uppercase(to_string(row.dtype)),
                        row.glsl, size_of(row.dtype));
    for (const int size : {2, 3, 4}) text += fmt::format("#define Real{0} {1}vec{0}\n", size, prefix);
    text += fmt::format("#define FROM_REAL from_{0}\n#define PUT_REAL put_{0}\n#endif\n", to_string(row.dtype));
  }
  return text;
}

/// The include "vktune/sizes.glsl". The second macro leaves the driver less to fold where the dtype is a parameter.
std::string declare_sizes() {
  const auto chain = [](auto&& rows) {
    const std::size_t otherwise = size_of(rows.back().dtype);
    std::string text;
    for (const DTypeRow& row : rows) {
      if (size_of(row.dtype) != otherwise)
        text += fmt::format("(dtype) == {} ? {} : ", uppercase(to_string(row.dtype)), size_of(row.dtype));
    }
    return text + std::to_string(otherwise);
  };
  return fmt::format("#define BYTES_OF(dtype) ({})\n#define BYTES_OF_F32_OR_HALF(dtype) ({})\n", chain(kDTypeTable),
                     chain(kDTypeTable | std::views::filter([](auto& row) { return computes_in_f32(row.dtype); })));
}

std::vector<FileScan::Piece> cut_at_includes(const std::string& path, const std::string& file) {
  const auto piece_from = [&](int line) { return FileScan::Piece{fmt::format("#line {} \"{}\"\n", line, path)}; };
  std::vector pieces = {piece_from(1)};
  std::istringstream lines(file);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    FileScan::Piece& piece = pieces.back();
    if (!trim(line).starts_with("#include")) {
      piece.text.append(line).push_back('\n');
      continue;
    }
    piece.place = fmt::format("{}:{}", path, number);
    const std::vector<std::string> parts = split(line, '"');
    if (parts.size() < 3) fail<InputError>("{}: expected #include \"FILE\"", piece.place);
    piece.include = parts[1];
    pieces.push_back(piece_from(number + 1));
  }
  return pieces;
}

FileScan scan_file(const std::string& path, const FileReader& read) {
  const auto generate = path == "vktune/real.glsl" ? declare_real : declare_sizes;
  std::string text = path == "vktune/real.glsl" || path == "vktune/sizes.glsl" ? generate() : read(path);
  FileScan scan{.hash = {}, .macro_names = {}, .pieces = cut_at_includes(path, text)};
  std::erase(text, '\r');
  const std::string code = bare_code(text + '\n');
  scan.hash = digest(code);
  for (auto start = code.begin(); start != code.end();) {
    const std::string_view word(start, std::find_if_not(start, code.end(), is_in_word));
    if (!word.empty() && word[0] >= 'A' && std::ranges::max(word) < 'a')
      scan.macro_names.try_emplace(std::string(word), word);
    start += std::max<std::ptrdiff_t>(std::ssize(word), 1);
  }
  return scan;
}

}  // namespace

ShaderSource::ShaderSource(std::string path, const FileReader& read, FileScans* scans) : path_(std::move(path)) {
  FileScans unshared;
  expand(path_, read, scans != nullptr ? *scans : unshared, 0);
  hash_ = digest(hash_);
}

void ShaderSource::expand(const std::string& path, const FileReader& read, FileScans& scans, int depth) {
  if (depth > kMaxIncludeDepth) fail<InputError>("the includes form a cycle");
  std::shared_ptr<const FileScan>& scan = scans[path];
  if (!scan) scan = std::make_shared<const FileScan>(scan_file(path, read));
  hash_ += scan->hash;
  if (files_.emplace(path, scan).second) macro_names_.insert(scan->macro_names.begin(), scan->macro_names.end());
  for (const FileScan::Piece& piece : scan->pieces) {
    pieces_.emplace_back(piece.text);
    if (piece.include) with_context(piece.place, [&] { expand(*piece.include, read, scans, depth + 1); });
  }
}

std::string ShaderSource::text() const {
  return fmt::to_string(fmt::join(pieces_, ""));
}

bool ShaderSource::has_word(const std::string& word) const {
  const std::string code = bare_code(text()) + '\n';
  std::size_t at = code.find(word);
  while (at != std::string::npos && (is_in_word(code[at - 1]) || is_in_word(code[at + word.size()])))
    at = code.find(word, at + 1);
  return at != std::string::npos;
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
