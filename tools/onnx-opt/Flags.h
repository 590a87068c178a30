// The command line.
#pragma once

#include "onnxopt/Driver/Run.h"

#include <llvm/Support/CommandLine.h>

namespace onnxopt::tool {

namespace cl = llvm::cl;

struct Flags {
  using Switch = cl::opt<bool>;
  using Text = cl::opt<std::string>;
  using List = cl::list<std::string>;

  /// Those of the command, which LLVM's parser then fills in.
  static const Flags &ofCommand();
  /// For a host that goes on afterwards. It prints no help, and any thread may call it.
  static Expected<std::unique_ptr<Flags>> parseForHost(ArrayRef<std::string> words);

  /// Whether the result goes to standard output as a dump: no flag asks for a file, or for something else there.
  bool wantsDump() const {
    return output.empty() && outputFormat == Format::Auto && compare.empty() && !info && !bench && dot.empty() &&
           savePieces.empty();
  }

  cl::ValuesClass formats = cl::values(clEnumValN(Format::Binary, "onnx", "Binary"),
                                       clEnumValN(Format::Text, "onnxtxt", "ONNX's text syntax"),
                                       clEnumValN(Format::TextProto, "textproto", "Protobuf's text format"),
                                       clEnumValN(Format::Json, "json", "JSON"));
  cl::OptionCategory fileFlags{"Files"}, passFlags{"Pipeline"}, seeingFlags{"Seeing what happens"},
      checkFlags{"Checking results"}, runtimeFlags{"The target's runtime"}, verifyFlags{"Verifying rewrites"};
  cl::cat files{fileFlags}, passes{passFlags}, seeing{seeingFlags}, checking{checkFlags}, deploying{runtimeFlags},
      verifying{verifyFlags};

  Text input{cl::Positional, cl::desc("[MODEL or FOLDER]"), cl::init("-"), files};
  Text output{"o", cl::desc("Where the result goes; without it, a dump goes to standard output"),
              cl::value_desc("OUTPUT"), files};
  cl::opt<Format> inputFormat{"input-format", cl::desc("Overrides the input's extension"), formats,
                              cl::init(Format::Auto), files};
  cl::opt<Format> outputFormat{"output-format", cl::desc("Overrides the output's extension"), formats,
                               cl::init(Format::Auto), files};
  cl::opt<ExternalData> externalData{"external-data", cl::desc("When weights go to OUTPUT.data"),
                                     cl::values(clEnumValN(ExternalData::Auto, "auto", "Past 2 GB (default)"),
                                                clEnumValN(ExternalData::Always, "always", "In any model"),
                                                clEnumValN(ExternalData::Never, "never", "Fail past 2 GB")),
                                     cl::init(ExternalData::Auto), files};
  Text externalThreshold{"external-threshold", cl::desc("Smaller tensors stay in the model (default 1K)"),
                         cl::value_desc("SIZE"), files};
  Text externalAlignment{"external-alignment",
                         cl::desc("Start each external tensor at a multiple of this, such as 4K"),
                         cl::value_desc("SIZE"), files};
  Text externalMaxSize{"external-max-size", cl::desc("Past this size, go on in OUTPUT.data.1 and so on"),
                       cl::value_desc("SIZE"), files};
  Switch splitInputFile{"split-input-file",
                        cl::desc("Run each model of a text by itself; lines of '# -----' part them"), files};
  cl::opt<unsigned> threads{
      "threads",
      cl::desc("Threads for the models of a folder, weights, calibration, --bench and tune (default: all cores)"),
      cl::value_desc("N"), files};

  List pipelines{"pipeline", cl::desc("Run a YAML file, or a preset such as shrink"),
                 cl::value_desc("FILE_OR_PRESET"), passes};
  List inlinePasses{"passes", cl::desc("Run passes; -p for short, as in -p 'fix-dims: {dims: {batch: 1}}, cse'"),
                    cl::value_desc("PASSES"), passes};
  Text target{
      "target",
      cl::desc("Make the model fit a runtime: onnxruntime[@1.17], openvino, opencv, tract, mnn, webgpu, qnn, "
               "rknn, ncnn, litert, tensorrt, or your own profile"),
      cl::value_desc("NAME|FILE"), passes};
  List assignments{"set", cl::desc("Override an option wherever its pass stands"),
                   cl::value_desc("PASS.OPTION=VALUE"), passes};
  List skip{"skip", cl::CommaSeparated, cl::desc("Leave out passes, patterns or rules"), cl::value_desc("NAME,..."),
            passes};
  List keep{"keep", cl::CommaSeparated, cl::desc("Shield nodes and values from every rewrite"),
            cl::value_desc("NAME|op:TYPE,..."), passes};
  List plugins{"load-pass-plugin", cl::desc("Load passes from a shared library or a Python file"),
               cl::value_desc("FILE.so|FILE.py"), passes};
  List inputShapes{"input-shape", cl::desc("Fix an input's shape before all else"),
                   cl::value_desc("NAME:D0,D1,..."), passes};
  Switch listPasses{"list-passes", cl::desc("List passes, patterns, analyses, presets and targets"), passes};
  Text helpPass{"help-pass", cl::desc("Describe a pass and its options, or a pattern"), cl::value_desc("NAME"),
                passes};
  Switch passReference{"pass-reference", cl::desc("Describe all passes and patterns, in Markdown"), passes};
  Switch printPipeline{"print-pipeline", cl::desc("Print the resolved pipeline as YAML"), passes};
  Text savePipeline{"save-pipeline",
                    cl::desc("Write the pipeline as it has run, with the formats that compress chose"),
                    cl::value_desc("FILE"), passes};
  Switch pipelineSchema{"pipeline-schema", cl::desc("Print a JSON Schema of pipeline files, for editors"), passes};

  Switch info{"info", cl::desc("Describe the model, without reading its weights"), seeing};
  List reports{"report", cl::desc("Write a report for scripts or for people"),
               cl::value_desc("FILE.json|FILE.html"), seeing};
  Text dot{"dot", cl::desc("Write the result's graph for Graphviz"), cl::value_desc("FILE"), seeing};
  Text dotAround{"dot-around", cl::desc("Only the neighbourhood of a node or value"), cl::value_desc("NAME"),
                 seeing};
  cl::opt<unsigned> dotRadius{"dot-radius", cl::desc("How many edges that reaches (default 2)"),
                              cl::value_desc("N"), cl::init(2), seeing};
  Switch verifyEach{"verify-each", cl::desc("Verify the IR after each pass"), seeing};
  List printBefore{"print-before", cl::CommaSeparated, cl::desc("Dump the model before a pass or a rewrite"),
                   cl::value_desc("NAME,..."), seeing};
  List printAfter{"print-after", cl::CommaSeparated, cl::desc("Dump the model after a pass or a rewrite"),
                  cl::value_desc("NAME,..."), seeing};
  Switch printAfterAll{"print-after-all", cl::desc("Dump the model after each pass"), seeing};
  Switch printChanged{"print-changed", cl::desc("Show a diff after each pass that changes the dump"), seeing};
  cl::opt<unsigned> dumpLimit{"dump-limit", cl::desc("Dumps leave out tensors of more elements (default 64)"),
                              cl::value_desc("N"), cl::init(64), seeing};
  Switch timePasses{"time-passes", cl::desc("Report the time of each pass"), seeing};
  Switch stats{"stats", cl::desc("Count the rewrites by name"), seeing};
  Switch remarks{"remarks", cl::desc("Say why nodes were left alone"), seeing};
  cl::opt<uint64_t> rewriteLimit{"rewrite-limit", cl::desc("Make only the first N rewrites, and name the last"),
                                 cl::value_desc("N"), cl::init(UINT64_MAX), seeing};
  List debugOnly{"debug-only", cl::CommaSeparated,
                 cl::desc("Trace why a pattern, a rule or a pass does or does not apply"),
                 cl::value_desc("NAME,..."), seeing};
  Switch quiet{"quiet", cl::desc("Leave out the summary, notes and progress"), seeing};

  Switch check{"check", cl::desc("Run the original and the result, and write nothing if they differ"), checking};
  Switch noCheck{"no-check",
                 cl::desc("Write a result without trying it in the target, or measuring it on the samples"),
                 checking};
  Text compare{"compare", cl::desc("Run INPUT and another model, and compare their results"),
               cl::value_desc("MODEL"), checking};
  Switch bench{"bench", cl::desc("Time the original and the result, in the target's runtime if there is one"),
               checking};
  cl::opt<unsigned> context{"context", cl::desc("With --bench: the tokens of a decoder's prompt (default: 128)"),
                            cl::value_desc("N"), checking};
  cl::opt<double> rtol{"rtol",
                       cl::desc("A fixed relative tolerance, instead of a margin that follows the rounding"),
                       cl::init(1e-3), checking};
  cl::opt<double> atol{"atol",
                       cl::desc("A fixed absolute tolerance; with only one given, the other is 1e-3 or 1e-5"),
                       cl::init(1e-5), checking};
  cl::opt<double> minSnr{"min-snr",
                         cl::desc("The signal-to-noise ratio that a lossy result must reach (default 6)"),
                         cl::value_desc("DB"), checking};
  cl::opt<double> minTop1{"min-top1",
                          cl::desc("The top-1 agreement that it must reach, from 0 to 1 (default 0.5 for labels)"),
                          cl::value_desc("SHARE"), checking};
  cl::opt<double> maxKl{"max-kl", cl::desc("The mean KL divergence along the last axis that it may have"),
                        cl::value_desc("NATS"), checking};
  cl::opt<double> minCosine{"min-cosine",
                            cl::desc("The mean cosine similarity along the last axis that it must reach"),
                            cl::value_desc("COSINE"), checking};
  Text samples{"samples",
               cl::desc("Real inputs for checks, timings and calibration: .npz, .npy, test_data_set_N or pictures"),
               cl::value_desc("DIR"), checking};
  cl::list<double> imageMean{"image-mean", cl::CommaSeparated,
                             cl::desc("Take this off the pictures' values of 0 to 1"), cl::value_desc("R,G,B"),
                             checking};
  cl::list<double> imageStd{"image-std", cl::CommaSeparated, cl::desc("Then divide them by this"),
                            cl::value_desc("R,G,B"), checking};
  Text runtimeLibrary{"runtime-library", cl::desc("Check and time in your own ONNX Runtime"),
                      cl::value_desc("libonnxruntime.so"), checking};
  List testShapes{"test-shape", cl::desc("The shape with which an input is tested"),
                  cl::value_desc("NAME:D0,D1,..."), checking};
  List testInputs{"test-input", cl::desc("Values of inputs, in a .npy, .npz, ONNX .pb, PNG or JPEG file"),
                  cl::value_desc("[NAME=]FILE"), checking};
  List customOpLibraries{"custom-op-library", cl::desc("Load kernels into ONNX Runtime"), cl::value_desc("FILE.so"),
                         checking};

  Text runtimePython{"runtime-python", cl::desc("The Python that has it (default: our own, or python3)"),
                     cl::value_desc("FILE"), deploying};
  Text provider{"provider", cl::desc("An execution provider of ONNX Runtime, or a device of OpenVINO"),
                cl::value_desc("NAME"), deploying};
  Text runner{"runner", cl::desc("Any other runtime, called as COMMAND MODEL.onnx INPUTS.npz OUTPUTS.npz"),
              cl::value_desc("COMMAND"), deploying};
  cl::opt<unsigned> runtimeTimeout{"runtime-timeout",
                                   cl::desc("After this it counts as hanging (default: by the model's size)"),
                                   cl::value_desc("SECONDS"), deploying};
  Text saveTarget{"save-target", cl::desc("Write the profile with what the run has learnt of it"),
                  cl::value_desc("FILE"), deploying};
  Text savePieces{"save-pieces", cl::desc("Write the pieces that partition has made, as models with a manifest"),
                  cl::value_desc("DIR"), deploying};

  List verifyRules{
      "verify-rules",
      cl::desc("Look for counterexamples to rules, a plugin or a pattern; INPUT may name its lit tests"),
      cl::value_desc("FILE|NAME"), verifying};
  cl::opt<unsigned> verifyInstances{"verify-instances", cl::desc("How many to try for each rewrite (default 1000)"),
                                    cl::value_desc("N"), cl::init(1000), verifying};
  cl::opt<unsigned> verifySeed{"verify-seed", cl::desc("Another seed gives other instances"), cl::value_desc("N"),
                               verifying};
};

} // namespace onnxopt::tool
