// After `keepSpareWorker`, the process of one worker waits for the next run, which is spared its start.
#pragma once

#include "Support/ChildProcess.h"

namespace onnxopt::runtime {

/// The process is killed unless it is kept.
void offerSpareWorker(const std::vector<std::string> &commandLine, std::unique_ptr<ChildProcess> process);
/// Null unless one of that command line waits.
std::unique_ptr<ChildProcess> takeSpareWorker(const std::vector<std::string> &commandLine);

} // namespace onnxopt::runtime
