#include "generator/specialiser/specialise.hpp"

#include "generator/specialiser/walker.hpp"
#include "generator/specialiser/writer.hpp"

namespace vktune {

Spirv specialise(const Spirv& spirv) {
  using namespace specialiser;
  std::optional<Module> module = Module::parse(spirv);
  if (!module) return spirv;
  const std::vector<Id> roots = module->roots();
  std::map<Id, Code> bodies;
  for (const Id root : roots) {
    Findings findings;
    std::size_t in_memory = 0;
    do {
      in_memory = findings.in_memory.size();
      Code& code = bodies.insert_or_assign(root, Code(*module)).first->second;
      try {
        Walker(code, findings).write_root(root, roots.size() == 1);
      } catch (const TooLarge&) {
        return spirv;
      }
    } while (findings.in_memory.size() != in_memory);
  }
  return write_module(spirv, *module, bodies);
}

}  // namespace vktune
