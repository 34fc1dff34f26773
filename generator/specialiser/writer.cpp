#include "generator/specialiser/writer.hpp"

#include <GLSL.std.450.h>

#include <algorithm>
#include <array>
#include <utility>

#include "generator/spirv_usage.hpp"

namespace vktune::specialiser {
namespace {

/// Whether it can go if nothing uses its result. Any opcode that is not named here stays.
bool only_computes(const Statement& statement, const Code& code) {
  static constexpr auto kRanges = std::to_array<std::pair<SpvOp, SpvOp>>({
      {SpvOpNop, SpvOpNop},
      {SpvOpVariable, SpvOpVariable},
      {SpvOpAccessChain, SpvOpAccessChain},
      {SpvOpVectorExtractDynamic, SpvOpTranspose},
      {SpvOpConvertFToU, SpvOpBitCount},
      {SpvOpPhi, SpvOpPhi},
      {SpvOpCopyLogical, SpvOpCopyLogical},
  });
  if (statement.opcode == SpvOpExtInst) {
    const bool stores = statement[1] == GLSLstd450Modf || statement[1] == GLSLstd450Frexp;
    return code.module().is_standard_library(statement[0]) && !stores;
  }
  // `count_grid_reads` must see every read of a built-in.
  if (statement.opcode == SpvOpLoad)
    return code.definition(code.definition(statement[0]).type)[0] != SpvStorageClassInput;
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return range.first <= statement.opcode && statement.opcode <= range.second; });
}

/// By position in the code.
std::vector<bool> find_needed(const Code& code) {
  std::vector<bool> needed(code.end() - Code::kLocal);
  std::vector<Id> unvisited;
  const auto need = [&](Id id) {
    if (!Code::is_local(id) || needed[id - Code::kLocal]) return;
    needed[id - Code::kLocal] = true;
    unvisited.push_back(id);
  };
  for (Id id = Code::kLocal; id < code.end(); ++id) {
    if (!only_computes(code.definition(id), code)) need(id);
  }
  while (!unvisited.empty()) {
    const Statement& user = code.definition(unvisited.back());
    unvisited.pop_back();
    for (const auto [word, is_id] : user.operands) {
      if (is_id) need(word);
    }
  }
  return needed;
}

void append(Spirv& words, const Statement& statement) {
  const std::size_t start = words.size();
  words.push_back(statement.opcode);
  if (statement.type != 0) words.push_back(statement.type);
  if (statement.result != 0) words.push_back(statement.result);
  for (const Operand& operand : statement.operands) words.push_back(operand.word);
  words[start] |= static_cast<std::uint32_t>(words.size() - start) << SpvWordCountShift;
}

bool is_decoration(const Statement& statement) {
  return statement.opcode == SpvOpDecorate || statement.opcode == SpvOpDecorateId ||
         statement.opcode == SpvOpDecorateString;
}

class Writer {
 public:
  explicit Writer(const Module& module) : module_(module), bound_(module.bound()), is_kept_(module.bound()) {
    for (std::size_t position = 0; position < module.globals_end(); ++position) {
      const Statement& global = module.at(position);
      is_kept_[global.result] = true;
      if (is_decoration(global)) decorations_.emplace(global[0], &global);
    }
  }

  void add_function(Id function, const Code& code) {
    for (std::size_t position = module_.position_of(function); module_.at(position).opcode != SpvOpLabel; ++position) {
      is_kept_[module_.at(position).result] = true;
      append(functions_, module_.at(position));
    }
    const std::vector<bool> needed = find_needed(code);
    const std::vector<Id> names = name_statements(code, needed);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      if (needed[i]) add_statement(code.definition(Code::kLocal | static_cast<Id>(i)), names[i], names);
    }
    append(functions_, {.opcode = SpvOpFunctionEnd});
  }

  Spirv finish(const Spirv& source) {
    Spirv words(source.begin(), source.begin() + kHeaderWords);
    words[kBoundWord] = bound_;
    for (std::size_t position = 0; position < module_.globals_end(); ++position) {
      const Statement& global = module_.at(position);
      if (is_decoration(global)) std::ranges::copy(std::exchange(new_decorations_, {}), std::back_inserter(words));
      const bool has_target = is_decoration(global) || global.opcode == SpvOpName;
      if (!has_target || is_kept_[global[0]]) append(words, global);
    }
    // Each of these comes after those that it uses.
    for (std::size_t position = module_.size(); position-- > module_.functions_end();) {
      if (is_kept_[module_.at(position).result]) keep_globals_of(module_.at(position));
    }
    for (std::size_t position = module_.functions_end(); position < module_.size(); ++position) {
      if (is_kept_[module_.at(position).result]) append(words, module_.at(position));
    }
    std::ranges::copy(functions_, std::back_inserter(words));
    return words;
  }

 private:
  static bool has_result(const Statement& statement) { return statement.type != 0 || statement.opcode == SpvOpLabel; }

  /// A statement with no result goes by its block's label, as a phi names it.
  std::vector<Id> name_statements(const Code& code, const std::vector<bool>& needed) {
    std::vector<Id> names(needed.size());
    Id block = 0;
    for (std::size_t i = 0; i < needed.size(); ++i) {
      if (!needed[i]) continue;
      const Statement& statement = code.definition(Code::kLocal | static_cast<Id>(i));
      names[i] = has_result(statement) ? bound_++ : block;
      if (statement.opcode == SpvOpLabel) block = names[i];
    }
    return names;
  }

  void keep_globals_of(const Statement& user) {
    is_kept_[user.type] = true;
    for (const auto [word, is_id] : user.operands) {
      if (is_id && !Code::is_local(word)) is_kept_[word] = true;
    }
  }

  void add_statement(Statement statement, Id name, const std::vector<Id>& names) {
    keep_globals_of(statement);
    for (auto [each, end] = decorations_.equal_range(statement.result); each != end; ++each) {
      Statement decoration = *each->second;
      if (decoration[1] == SpvDecorationNonWritable) continue;  // a table's initialiser has become a store
      decoration.operands[0].word = name;
      append(new_decorations_, decoration);
    }
    statement.result = has_result(statement) ? name : 0;
    for (auto& [word, is_id] : statement.operands) {
      if (is_id && Code::is_local(word)) word = names[word - Code::kLocal];
    }
    append(functions_, statement);
  }

  const Module& module_;
  Id bound_;
  std::vector<bool> is_kept_;  // by the module's id
  std::multimap<Id, const Statement*> decorations_;
  Spirv new_decorations_, functions_;
};

}  // namespace

Spirv write_module(const Spirv& source, const Module& module, const std::map<Id, Code>& bodies) {
  Writer writer(module);
  for (const auto& [function, code] : bodies) writer.add_function(function, code);
  return writer.finish(source);
}

}  // namespace vktune::specialiser
