# Writes the definition of embedded_files() for FILES to OUTPUT.

set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND entries "      {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"support/embedded.hpp\"

const std::map<std::string_view, std::string_view>& vktune::embedded_files() {
  static const auto* const kFiles = new std::map<std::string_view, std::string_view>{
${entries}  };
  return *kFiles;
}
")
