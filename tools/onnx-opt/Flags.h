// The command line.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Pipeline/Pipeline.h"

namespace onnxopt::tool {

struct Flags {
  struct Source {
    bool isFile; ///< From --pipeline rather than -p.
    std::string text;
  };

  std::string input, output, helpPass;
  Format inputFormat, outputFormat;
  ExternalData externalData;
  std::vector<Source> sources; ///< In command-line order.
  std::vector<std::string> plugins, assignments, skip, keep, inputShapes, printBefore, printAfter;
  uint64_t rewriteLimit;
  bool listPasses, verifyEach, printAfterAll, timePasses, stats, remarks, quiet;

  bool check;
  std::string compare;
  double rtol, atol;
  std::vector<std::string> testShapes, testInputs, customOpLibraries;
};

/// Nothing after bad usage, which has been reported. --help and --version end the process.
std::optional<Flags> parseFlags(int argc, char **argv);
void printUsage();
/// Loads the plugins and builds the pipeline that the flags ask for.
Expected<Pipeline> buildPipeline(const Flags &flags, Registry &registry);

} // namespace onnxopt::tool
