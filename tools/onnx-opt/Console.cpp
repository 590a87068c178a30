#include "Console.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SourceMgr.h>

#include <cstdlib>

namespace onnxopt::tool {

std::string harmless(StringRef text) {
  std::string result;
  for (char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f')
      result += "\\x" + llvm::toHex(StringRef(&c, 1));
    else
      result += c;
  }
  return result;
}

DiagnosticHandler printerFor(StringRef subject) {
  return [subject = subject.str()](const Diagnostic &diagnostic) {
    using llvm::SourceMgr;
    static constexpr SourceMgr::DiagKind kinds[] = {SourceMgr::DK_Error, SourceMgr::DK_Warning, SourceMgr::DK_Note,
                                                    SourceMgr::DK_Remark};
    const llvm::SMDiagnostic message(harmless(diagnostic.location.empty() ? subject : diagnostic.location),
                                     kinds[static_cast<int>(diagnostic.severity)], harmless(diagnostic.message));
    message.print(nullptr, llvm::errs(), std::getenv("NO_COLOR") == nullptr);
  };
}

} // namespace onnxopt::tool
