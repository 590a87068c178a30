#include "Report/Console.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/SourceMgr.h>

#include <cstdio>

namespace onnxopt {
namespace {

bool wantsColour(const llvm::raw_ostream &out) {
  return out.has_colors() && llvm::sys::Process::GetEnv("NO_COLOR").value_or("").empty();
}

} // namespace

std::string escapeForDisplay(StringRef text, bool keepsLines) {
  const std::string valid = llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  std::string result;
  for (size_t at = 0; at < valid.size(); ++at) {
    // The second range of control codes, U+0080 to U+009F, takes two bytes.
    const bool isWideControl = valid[at] == '\xC2' && static_cast<uint8_t>(valid[at + 1]) < 0xA0;
    if (isWideControl)
      ++at;
    const char c = valid[at];
    if (isWideControl || c == '\x7f' || (static_cast<uint8_t>(c) < ' ' && !(keepsLines && c == '\n')))
      result += "\\x" + llvm::toHex(StringRef(&c, 1));
    else
      result += c;
  }
  return result;
}

std::string coloured(StringRef text, llvm::raw_ostream::Colors colour, const llvm::raw_ostream &out) {
  using llvm::sys::Process;
  if (!wantsColour(out) || text.empty())
    return text.str();
  return Process::OutputColor(static_cast<char>(colour), false, false) + text.str() + Process::ResetColor();
}

DiagnosticHandler printerFor(StringRef subject) {
  return [subject = subject.str()](const Diagnostic &diagnostic) {
    using llvm::SourceMgr;
    static constexpr SourceMgr::DiagKind kinds[] = {SourceMgr::DK_Error, SourceMgr::DK_Warning, SourceMgr::DK_Note,
                                                    SourceMgr::DK_Remark};
    const llvm::SMDiagnostic message(escapeForDisplay(diagnostic.location.empty() ? subject : diagnostic.location),
                                     kinds[static_cast<int>(diagnostic.severity)],
                                     escapeForDisplay(diagnostic.message));
    message.print(nullptr, llvm::errs(), wantsColour(llvm::errs()));
  };
}

Progress::Progress(bool isWanted) {
  if (!isWanted || !llvm::errs().is_displayed() || llvm::sys::Process::GetEnv("TERM") == "dumb")
    return;
  ticker = std::jthread([this](const std::stop_token &stop) {
    using namespace std::chrono_literals;
    std::unique_lock lock(mutex);
    for (auto pause = 1000ms; !wakeUp.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
         pause = 100ms)
      draw();
  });
}

Progress::~Progress() { hide(); }

void Progress::draw() {
  if (std::exchange(isDrawn, !text.empty()) || isDrawn)
    std::fprintf(stderr, "\r%.70s\x1b[K", text.c_str());
}

void Progress::show(const Twine &activity) {
  if (!ticker.joinable())
    return;
  const std::scoped_lock lock(mutex);
  text = escapeForDisplay(activity.str());
  if (text.empty())
    draw();
}

} // namespace onnxopt
