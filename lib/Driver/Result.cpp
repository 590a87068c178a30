#include "Report/Report.h"
#include "onnxopt/Driver/Run.h"

#include <llvm/Support/FormatVariadic.h>

namespace onnxopt::driver {

std::string Result::json() const { return llvm::formatv("{0:2}\n", toJson(*report)); }

std::string Result::html() const {
  std::string page;
  llvm::raw_string_ostream out(page);
  printHtml(*report, out);
  return page;
}

void Result::printSummary(llvm::raw_ostream &out) const {
  if (report->before && report->after)
    onnxopt::printSummary(*report, out);
}

void Result::printCheck(llvm::raw_ostream &out) const {
  if (report->check)
    onnxopt::printCheck(*report->check, out);
}

void Result::printBench(llvm::raw_ostream &out) const {
  if (report->bench)
    onnxopt::printBench(*report, out);
}

void Result::printInfo(llvm::raw_ostream &out) const {
  if (report->after)
    onnxopt::printInfo(*report->after, out);
  if (report->after && report->assessment)
    printAssessment(*report, out);
  if (report->after)
    printAdvice(*report, out);
}

} // namespace onnxopt::driver
