#include "generator/family.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {

const Family& find_family(std::string_view name, OwnFamilies own) {
  const std::string wanted = lowercase(trim(name));
  std::vector<std::string> names;
  for (const std::span<const Family> families : {built_in_families(), own}) {
    for (const Family& family : families) {
      if (family.name == wanted) return family;
      names.push_back(family.name);
    }
  }
  fail<InputError>("unknown op {}; vktune tunes {}, and the kernel of each --template", quote(name), join(names, ", "));
}

}  // namespace vktune
