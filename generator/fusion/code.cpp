#include "generator/fusion/code.hpp"

#include <map>
#include <mutex>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::size_t kDigits = 16;

struct Store {
  std::mutex mutex;
  std::map<std::string, Code> by_hash;
};

Store& store() {
  static auto* const kStore = new Store;  // never freed: other threads may still dispatch during exit
  return *kStore;
}

}  // namespace

std::string remember_code(const Code& code) {
  // The letter keeps a hash of digits alone from being read as a number.
  std::string hash = 'h' + digest(code.operands + '\n' + code.formula.text()).substr(0, kDigits);
  const std::scoped_lock held(store().mutex);
  store().by_hash.try_emplace(hash, code);
  return hash;
}

std::optional<Code> find_code(const std::string& hash) {
  const std::scoped_lock held(store().mutex);
  const auto found = store().by_hash.find(hash);
  return found == store().by_hash.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Code> remembered_code() {
  const std::scoped_lock held(store().mutex);
  std::vector<Code> all;
  for (const auto& [hash, code] : store().by_hash) all.push_back(code);
  return all;
}

std::string read_code(const FieldReader& fields) {
  std::string given = lowercase(trim(fields.text("expression", "")));
  if (fields.find("formula") != nullptr || fields.find("operands") != nullptr) {
    std::string hash = remember_code({.formula = Formula(fields.text("formula")), .operands = fields.text("operands")});
    if (!given.empty() && given != hash)
      fail<InputError>("'expression' is {}, but the formula and the operands have the hash {}", quote(given), hash);
    return hash;
  }
  const bool is_hash = given.size() == 1 + kDigits && given.starts_with('h') &&
                       given.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
  if (fields.find("expression") != nullptr && !is_hash)
    fail<InputError>("'expression' must be h and {} hexadecimal digits, not {}", kDigits, quote(given));
  return given;
}

std::vector<Field> code_fields(const std::string& hash) {
  const std::optional<Code> code = find_code(hash);
  if (!code) {
    fail<InputError>("{} is only the hash of an expression; give the workload file that has its formula and operands",
                     hash);
  }
  return {{.name = "formula", .value = code->formula.text()}, {.name = "operands", .value = code->operands}};
}

}  // namespace vktune
