#include "codegen/cpu/emit/line_table.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/FileSystem.h>

namespace weft::cpu {

llvm::DebugLoc LineTable::locate(llvm::Function& function, const ir::FunctionInfo& about,
                                 ir::Location source_location) {
    if (!source_location) source_location = about.location;
    llvm::SmallString<128> path(source_location ? source_location.file->path() : "<builtin>");
    std::ignore = llvm::sys::fs::make_absolute(path);
    llvm::DIFile* file = builder_.createFile(path, "");
    const int line = source_location ? source_location.line() : 0;
    if (!context_) {
        context_ = builder_.createCompileUnit(llvm::dwarf::DW_LANG_C99, file, "Weft", true, "", 0);
        module_.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    }
    if (!function.getSubprogram()) {
        llvm::DISubroutineType* type = builder_.createSubroutineType(builder_.getOrCreateTypeArray({}));
        function.setSubprogram(builder_.createFunction(file, about.name, "", file, line, type, line,
                                                       llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
    }
    // Inlining brings in the lines of other files.
    llvm::DIScope* scope = builder_.createLexicalBlockFile(function.getSubprogram(), file);
    return llvm::DILocation::get(module_.getContext(), line, source_location ? source_location.column() : 0, scope);
}

void LineTable::finish() {
    if (context_) builder_.finalize();
}

}  // namespace weft::cpu
