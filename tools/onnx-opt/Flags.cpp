#include "Flags.h"

#include "Help.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <map>

namespace onnxopt::tool {

namespace cl = llvm::cl;

namespace {

Setting setting(Setting::Kind kind, StringRef text = "") { return {kind, text.str(), {}, {}, "--input-shape"}; }

/// The options of the fix-dims that --input-shape stands for.
Expected<Setting> shapeOptions(ArrayRef<std::string> requests) {
  Setting shapes = setting(Setting::Kind::Map), options = shapes;
  for (StringRef request : requests) {
    const auto [name, dims] = request.rsplit(':');
    if (!request.contains(':') || name.empty())
      return shapes.error("expected NAME:D0,D1,..., but found " + quote(request));
    shapes.keys.push_back(setting(Setting::Kind::Scalar, name));
    Setting &shape = shapes.items.emplace_back(setting(Setting::Kind::List));
    if (!dims.empty())
      for (StringRef dim : llvm::split(dims, ','))
        shape.items.push_back(setting(Setting::Kind::Scalar, dim.trim()));
  }
  options.keys.push_back(setting(Setting::Kind::Scalar, "shapes"));
  options.items.push_back(std::move(shapes));
  return options;
}

} // namespace

std::optional<Flags> parseFlags(int argc, char **argv) {
  // LLVM Support brings flags of its own, such as --stats, that mean nothing here.
  const auto inherited = cl::getRegisteredOptions();
  for (const auto &[name, option] : inherited)
    if (!llvm::is_contained({"help", "h", "version"}, name))
      option->removeArgument();

  static cl::OptionCategory files("Files"), passes("Pipeline"), insight("Seeing what happens"),
      checking("Checking results");
  using List = cl::list<std::string>;
  const auto formats = cl::values(clEnumValN(Format::Binary, "onnx", "Binary"),
                                  clEnumValN(Format::Text, "onnxtxt", "ONNX's text syntax"),
                                  clEnumValN(Format::TextProto, "textproto", "Protobuf's text format"),
                                  clEnumValN(Format::Json, "json", "JSON"));
  static cl::opt<std::string> input(cl::Positional, cl::desc("[INPUT]"), cl::init("-"), cl::cat(files));
  static cl::opt<std::string> output("o",
                                     cl::desc("Where the result goes; without it, a dump goes to standard output"),
                                     cl::value_desc("OUTPUT"), cl::cat(files));
  static cl::opt<Format> inputFormat("input-format", cl::desc("Overrides the input's extension"), formats,
                                     cl::init(Format::Auto), cl::cat(files));
  static cl::opt<Format> outputFormat("output-format", cl::desc("Overrides the output's extension"), formats,
                                      cl::init(Format::Auto), cl::cat(files));
  static cl::opt<ExternalData> externalData(
      "external-data", cl::desc("When weights go to OUTPUT.data"),
      cl::values(clEnumValN(ExternalData::Auto, "auto", "Past 2 GB (default)"),
                 clEnumValN(ExternalData::Always, "always", "Tensors of 1 KiB or more"),
                 clEnumValN(ExternalData::Never, "never", "Fail past 2 GB")),
      cl::init(ExternalData::Auto), cl::cat(files));

  static List pipelines("pipeline", cl::desc("Run a YAML file, or a preset such as shrink"),
                        cl::value_desc("FILE_OR_PRESET"), cl::cat(passes));
  static List inlinePasses("passes",
                           cl::desc("Run passes; -p for short, as in -p 'fix-dims: {dims: {batch: 1}}, cse'"),
                           cl::value_desc("PASSES"), cl::cat(passes));
  static List assignments("set", cl::desc("Override an option wherever its pass stands"),
                          cl::value_desc("PASS.OPTION=VALUE"), cl::cat(passes));
  static List skip("skip", cl::CommaSeparated, cl::desc("Leave out passes or patterns"), cl::value_desc("NAME,..."),
                   cl::cat(passes));
  static List keep("keep", cl::CommaSeparated, cl::desc("Shield nodes and values from every rewrite"),
                   cl::value_desc("NAME|op:TYPE,..."), cl::cat(passes));
  static List plugins("load-pass-plugin", cl::desc("Load passes from a shared library"), cl::value_desc("FILE.so"),
                      cl::cat(passes));
  static List inputShapes("input-shape", cl::desc("Fix an input's shape before all else"),
                          cl::value_desc("NAME:D0,D1,..."), cl::cat(passes));
  static cl::opt<bool> listPasses("list-passes", cl::desc("List passes, patterns and presets"), cl::cat(passes));
  static cl::opt<std::string> helpPass("help-pass", cl::desc("Describe a pass and its options"),
                                       cl::value_desc("NAME"), cl::cat(passes));

  static cl::opt<bool> verifyEach("verify-each", cl::desc("Verify the IR after each pass"), cl::cat(insight));
  static List printBefore("print-before", cl::CommaSeparated, cl::desc("Dump the model before a pass"),
                          cl::value_desc("PASS,..."), cl::cat(insight));
  static List printAfter("print-after", cl::CommaSeparated, cl::desc("Dump the model after a pass"),
                         cl::value_desc("PASS,..."), cl::cat(insight));
  static cl::opt<bool> printAfterAll("print-after-all", cl::desc("Dump the model after each pass"),
                                     cl::cat(insight));
  static cl::opt<bool> timePasses("time-passes", cl::desc("Report the time of each pass"), cl::cat(insight));
  static cl::opt<bool> stats("stats", cl::desc("Count the rewrites by name"), cl::cat(insight));
  static cl::opt<bool> remarks("remarks", cl::desc("Say why nodes were left alone"), cl::cat(insight));
  static cl::opt<uint64_t> rewriteLimit("rewrite-limit", cl::desc("Make only the first N rewrites"),
                                        cl::value_desc("N"), cl::init(UINT64_MAX), cl::cat(insight));
  static cl::opt<bool> quiet("quiet", cl::desc("Leave out the summary and notes"), cl::cat(insight));

  static cl::opt<bool> check("check", cl::desc("Run the original and the result, and write nothing if they differ"),
                             cl::cat(checking));
  static cl::opt<std::string> compare("compare", cl::desc("Run INPUT and another model, and compare their results"),
                                      cl::value_desc("MODEL"), cl::cat(checking));
  static cl::opt<double> rtol("rtol", cl::desc("Relative tolerance (default 1e-3)"), cl::init(1e-3),
                              cl::cat(checking));
  static cl::opt<double> atol("atol", cl::desc("Absolute tolerance (default 1e-5)"), cl::init(1e-5),
                              cl::cat(checking));
  static List testShapes("test-shape", cl::desc("The shape with which an input is tested"),
                         cl::value_desc("NAME:D0,D1,..."), cl::cat(checking));
  static List testInputs("test-input", cl::desc("Values of inputs, in a .npy, .npz or ONNX .pb file"),
                         cl::value_desc("[NAME=]FILE"), cl::cat(checking));
  static List customOpLibraries("custom-op-library", cl::desc("Load kernels into ONNX Runtime"),
                                cl::value_desc("FILE.so"), cl::cat(checking));

  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "onnx-opt " ONNXOPT_VERSION " (plugin API " << pluginApiVersion << ", LLVM " LLVM_VERSION_STRING ")\n";
  });
  // LLVM lets one-letter flags be grouped, and would read a misspelt --pipeline as a group that starts with -p.
  SmallVector<const char *> words(argv, argv + argc);
  llvm::BumpPtrAllocator arena;
  for (const char *&word : words)
    if (StringRef(word) == "-p" || StringRef(word).starts_with("-p="))
      word = llvm::StringSaver(arena).save(Twine("--passes") + (word + 2)).data();
  if (!cl::ParseCommandLineOptions(
          argc, words.data(), "optimizes ONNX models\n\n  onnx-opt --pipeline=shrink model.onnx -o small.onnx\n",
          &llvm::errs()))
    return std::nullopt;

  std::map<unsigned, Flags::Source> sources;
  for (List *list : {std::addressof(pipelines), std::addressof(inlinePasses)})
    for (unsigned i = 0; i < list->size(); ++i)
      sources[list->getPosition(i)] = {list == std::addressof(pipelines), (*list)[i]};
  auto ordered = llvm::make_second_range(sources);
  return Flags{.input = input,
               .output = output,
               .helpPass = helpPass,
               .inputFormat = inputFormat,
               .outputFormat = outputFormat,
               .externalData = externalData,
               .sources = {ordered.begin(), ordered.end()},
               .plugins = plugins,
               .assignments = assignments,
               .skip = skip,
               .keep = keep,
               .inputShapes = inputShapes,
               .printBefore = printBefore,
               .printAfter = printAfter,
               .rewriteLimit = rewriteLimit,
               .listPasses = listPasses,
               .verifyEach = verifyEach,
               .printAfterAll = printAfterAll,
               .timePasses = timePasses,
               .stats = stats,
               .remarks = remarks,
               .quiet = quiet,
               .check = check,
               .compare = compare,
               .rtol = rtol,
               .atol = atol,
               .testShapes = testShapes,
               .testInputs = testInputs,
               .customOpLibraries = customOpLibraries};
}

void printUsage() { cl::PrintHelpMessage(false, true); }

Expected<Pipeline> buildPipeline(const Flags &flags, Registry &registry) {
  for (const std::string &plugin : flags.plugins)
    if (Error error = registry.loadPlugin(plugin))
      return error;
  PipelineBuilder builder(registry);
  if (!flags.inputShapes.empty()) {
    auto options = shapeOptions(flags.inputShapes);
    if (Error error =
            options ? builder.addPass(setting(Setting::Kind::Scalar, "fix-dims"), *options) : options.takeError())
      return error;
  }
  for (const Flags::Source &source : flags.sources)
    if (Error error = source.isFile ? builder.addPipeline(source.text) : builder.addPasses(source.text))
      return error;
  for (const std::string &assignment : flags.assignments)
    if (Error error = builder.set(assignment))
      return error;
  for (const std::string &name : flags.skip)
    builder.skip(name);
  for (const std::string &name : llvm::concat<const std::string>(flags.printBefore, flags.printAfter))
    if (!registry.findPass(name))
      return unknownPass(registry, name);
  return builder.build();
}

} // namespace onnxopt::tool
