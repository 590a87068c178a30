// A whole run, as `optimize` and the command make it.
#include "Bindings.h"
#include "GivenRequest.h"

#include "Command.h"
#include "Request.h"

#include "onnxopt/Support/Parallel.h"

namespace onnxopt::python {
namespace {

std::vector<std::string> wordsIn(const nb::list &list) {
  std::vector<std::string> words;
  for (const nb::handle word : list)
    words.push_back(textOf(word));
  return words;
}

/// What a run leaves for Python.
struct Ending {
  driver::Status status = driver::Status::Failed;
  std::vector<Diagnostic> diagnostics;
  std::shared_ptr<const Report> report;
  std::optional<std::string> serialized;
  std::unique_ptr<Model> unserialized; ///< A result that is too large for protobuf.
};

Ending runToEnd(const driver::Request &request, Registry &registry) {
  Ending ending;
  auto pipeline = driver::buildPipeline(driver::pipelineOf(request), registry);
  if (!pipeline) {
    report(pipeline.takeError(), [&](const Diagnostic &diagnostic) { ending.diagnostics.push_back(diagnostic); });
    return ending;
  }
  driver::Result result = driver::run(request, registry, *pipeline);
  ending.status = result.status;
  ending.diagnostics = result.diagnostics;
  if (request.detail == driver::Detail::Full)
    ending.report = result.report;
  if (!result.model || !request.output.empty())
    return ending;
  ending.serialized = llvm::expectedToOptional(io::serializeModel(*result.model));
  if (!ending.serialized)
    ending.unserialized = std::move(result.model);
  return ending;
}

/// A function for Python. On a small model, writing a report out takes longer than the passes, and few are read.
nb::object writerOf(std::shared_ptr<const Report> report, std::string (driver::Result::*write)() const) {
  return nb::cpp_function([report = std::move(report), write] {
    driver::Result result;
    result.report = report;
    return toPython(report ? (result.*write)() : "");
  });
}

/// What the words of the command line ask for, with the model's name as the first.
driver::Request requestOfFlags(ArrayRef<std::string> words) {
  driver::Request request;
  request.input = words.front();
  if (words.size() == 1)
    return request;
  const std::unique_ptr<tool::Flags> flags = valueOrRaise(tool::Flags::parseForHost(words));
  request = valueOrRaise(tool::requestOf(*flags));
  // The command would print these results instead of returning a model.
  request.output = flags->output;
  request.onlyAssessesTarget = request.loading.withoutExternalData = false;
  return request;
}

/// `source` is a Model, the bytes of one, or None if the model's name is its path.
nb::dict run(nb::handle given, const nb::list &nameAndFlags, nb::handle source) {
  // Reading the request runs code in Python too.
  const ExitGuard exitGuard;
  runtime::keepSpareWorker();
  driver::Request request = requestOfFlags(wordsIn(nameAndFlags));
  addTo(request, given);
  std::shared_ptr<CalledSamples> samples;
  if (!given.attr("samples").is_none())
    request.running.samples = samples = std::make_shared<CalledSamples>(given.attr("samples"));

  std::unique_ptr<Model> snapshot;
  if (nb::isinstance<ModelHandle>(source))
    request.model = (snapshot = nb::cast<const ModelHandle &>(source).access->snapshot()).get();
  else if (!source.is_none())
    request.serialized = borrowBytes(source);

  Registry registry;
  registerBuiltins(registry);
  if (const nb::list definitions(given.attr("definitions")); !definitions.empty())
    raiseIfFailed(addDefinitions("that was passed to optimize", definitions, registry));
  Ending ending;
  Call call;
  call.run([&] {
    const parallel::Limit threads(request.benchThreads);
    ending = runToEnd(request, registry);
  });
  if (samples && samples->raised)
    throw nb::python_error(*samples->raised);

  nb::list diagnostics;
  for (const Diagnostic &diagnostic : ending.diagnostics)
    diagnostics.append(toPython(diagnostic));
  nb::object model = nb::none();
  if (ending.serialized)
    model = nb::bytes(ending.serialized->data(), ending.serialized->size());
  else if (ending.unserialized)
    model = nb::cast(ModelHandle{std::make_shared<Access>(std::move(ending.unserialized))});
  nb::dict result;
  result["status"] = static_cast<int>(ending.status);
  result["diagnostics"] = diagnostics;
  result["json"] = writerOf(ending.report, &driver::Result::json);
  result["html"] = writerOf(ending.report, &driver::Result::html);
  result["model"] = model;
  result["cause"] = call.cause ? call.cause->value() : nb::none();
  return result;
}

int runCommand(const nb::list &arguments) {
  const std::vector<std::string> words = wordsIn(arguments);
  // The command catches crashes from start to end, so no pass in Python may switch that off.
  const CrashGuard guard;
  const nb::gil_scoped_release noGil;
  return tool::runCommand(words);
}

} // namespace

void bindRuns(nb::module_ &module) {
  module.def("run", run, nb::arg("request"), nb::arg("name_and_flags"), nb::arg("source").none());
  module.def("run_command", runCommand);
}

} // namespace onnxopt::python
