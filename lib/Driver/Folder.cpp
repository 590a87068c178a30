#include "onnxopt/Driver/Folder.h"

#include "Driver/Checking.h"
#include "Driver/Files.h"
#include "Driver/Listing.h"
#include "Report/Report.h"
#include "Support/OutputFile.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/ThreadPool.h>

#include "Driver/Genai.h"
#include "Driver/WebRepository.h"
#include <llvm/ADT/StringExtras.h>
#include <mutex>
#include <set>

namespace onnxopt::driver {
namespace {

namespace path = llvm::sys::path;

Status worseOf(Status a, Status b) {
  constexpr Status fromBest[] = {Status::Done, Status::Undecided, Status::Failed, Status::ResultsDiffer};
  return llvm::find(fromBest, a) < llvm::find(fromBest, b) ? b : a;
}

/// "onnx/decoder" for "onnx/decoder.onnx".
StringRef withoutExtension(StringRef file) { return file.drop_back(path::extension(file).size()); }

/// "report.onnx.decoder.html" for "report.html" and the model "onnx/decoder.onnx".
std::string fileForModel(StringRef file, StringRef model) {
  std::string infix = withoutExtension(model).str();
  std::ranges::replace(infix, '/', '.');
  return file.empty() ? "" : (withoutExtension(file) + "." + infix + path::extension(file)).str();
}

/// The folder under `samples` that is named after the model, with as much of its path as there is; or empty.
std::string ownSamplesOf(const Listing::ModelFile &model, StringRef samples) {
  for (StringRef rest = withoutExtension(model.path); !samples.empty() && !rest.empty();
       rest = rest.split('/').second)
    if (const std::string own = joinedPath(samples, rest); llvm::sys::fs::is_directory(own))
      return own;
  return "";
}

/// Whether the folder holds nothing but those of single models.
bool servesOnlySome(StringRef samples, const Listing &listing) {
  std::error_code cause;
  for (llvm::sys::fs::directory_iterator entry(samples, cause), end; !cause && entry != end; entry.increment(cause))
    if (samples::mayBeSample(entry->path()) || path::filename(entry->path()).starts_with("test_data_set"))
      return false;
  return llvm::any_of(listing.models,
                      [&](const Listing::ModelFile &model) { return !ownSamplesOf(model, samples).empty(); });
}

Request requestFor(const Request &whole, const Listing::ModelFile &model, const Listing &listing) {
  Request request = whole;
  request.listener = nullptr;
  request.detail = std::max(whole.detail, Detail::Summary);
  request.input = joinedPath(whole.input, model.path);
  request.output = whole.output.empty() ? "" : joinedPath(whole.output, model.outputPath);
  // Other files, such as a configuration, may count on the data being where it was.
  if (model.hasData && request.saving.externalData == ExternalData::Auto)
    request.saving.externalData = ExternalData::Always;
  request.saving.dataNames = model.dataNames;
  if (model.dataNames.size() > 1)
    request.saving.maxDataFileSize = std::min(request.saving.maxDataFileSize, model.largestDataFile);
  request.saving.modeFrom = request.input;
  for (std::string &report : request.reports)
    report = fileForModel(report, model.outputPath);
  request.dot = fileForModel(whole.dot, model.outputPath);
  request.savedPipeline = fileForModel(whole.savedPipeline, model.outputPath);
  request.deployment.savedTarget = fileForModel(whole.deployment.savedTarget, model.outputPath);
  for (std::string *samples : {&request.pipeline.samples, &request.comparison.samples})
    if (const std::string own = ownSamplesOf(model, *samples); !own.empty() || servesOnlySome(*samples, listing))
      *samples = own;
  return request;
}

Error checkRequest(const Request &request) {
  if (!request.compareWith.empty() || request.model)
    return fail("--compare takes two models, not a folder");
  if (!request.savedPieces.empty())
    return fail("--save-pieces takes one model, not a folder");
  if (request.loading.format != Format::Auto || request.saving.format != Format::Auto)
    return fail("the models of a folder keep their formats, so --input-format and --output-format do not apply");
  if (request.output == "-" ||
      (llvm::sys::fs::exists(request.output) && !llvm::sys::fs::is_directory(request.output)))
    return failAt(request.output, "the input is a folder, so the output must be one too");
  if (!request.output.empty() && llvm::sys::fs::equivalent(request.input, request.output))
    return failAt(request.output, "this is the input folder",
                  "write to another, so that a failure cannot leave it half changed");
  return checkOptionsOf(request).takeError();
}

/// With --external-max-size, the data of a model goes on in NAME.1 and so on.
Error checkRoomForChunks(const Request &request, const Listing &listing) {
  std::set<std::string> outputs(listing.otherFiles.begin(), listing.otherFiles.end());
  for (const Listing::ModelFile &model : listing.models)
    for (const std::string &path : model.dataPaths())
      outputs.insert(path);
  for (const Listing::ModelFile &model : listing.models) {
    const std::string stem = model.dataPaths().front() + ".";
    for (auto next = outputs.lower_bound(stem);
         model.dataNames.size() == 1 && next != outputs.end() && next->starts_with(stem); ++next)
      if (llvm::all_of(next->substr(stem.size()), llvm::isDigit))
        return failAt(joinedPath(request.output, *next),
                      "the weights of " + quote(model.path) + " may need this name too",
                      "rename one of the data files, or leave out --external-max-size");
  }
  return Error::success();
}

Error copyFile(const std::string &from, const std::string &to) {
  auto source = Buffer::open(from);
  if (!source)
    return inContext(source.takeError(), from, "cannot read: ");
  auto file = OutputFile::create(to, from);
  if (!file)
    return file.takeError();
  const StringRef bytes = (*source)->bytes();
  FileStream &out = (*file)->stream();
  out << bytes.drop_front(out.copy(**source, bytes));
  return (*file)->commit();
}

class FolderRun {
public:
  explicit FolderRun(const Request &request) : request(request) { registerBuiltins(registry); }

  FolderResult run(function_ref<void(const FolderResult::Entry &)> onModel) {
    if (succeeds(prepare())) {
      for (const std::string &file :
           request.output.empty() ? ArrayRef<std::string>() : ArrayRef(listing.otherFiles))
        if (succeeds(copyFile(joinedPath(request.input, file), joinedPath(request.output, file))))
          ++result.copiedFiles;
      runModels(onModel);
      if (!variants().empty() && !request.output.empty())
        succeeds(updateWebConfig(request.output, listing.models, variants()));
    }
    return std::move(result);
  }

private:
  bool succeeds(Error error) {
    if (!error)
      return true;
    result.status = Status::Failed;
    report(std::move(error), [&](const Diagnostic &diagnostic) { result.diagnostics.push_back(diagnostic); });
    return false;
  }

  Error prepare() {
    if (Error error = checkRequest(request))
      return error;
    if (Error error = Listing::of(request.input, request.output).moveInto(listing))
      return error;
    if (listing.models.empty())
      return fail("there is no .onnx file under this folder");
    if (Error error = arrange())
      return error;
    const bool writesSideFiles = !request.reports.empty() || !request.dot.empty() ||
                                 !request.savedPipeline.empty() || !request.deployment.savedTarget.empty();
    llvm::StringSet<> infixes;
    for (const Listing::ModelFile &model : listing.models) {
      if (writesSideFiles && !infixes.insert(fileForModel("report", model.outputPath)).second)
        return failAt(joinedPath(request.input, model.path),
                      "its reports would have the same names as another model's");
      // A pipeline serves one run at a time.
      auto pipeline =
          buildPipeline(pipelineOf(requests.emplace_back(requestFor(request, model, listing))), registry);
      if (!pipeline)
        return pipeline.takeError();
      if (listing.models.size() > 1 &&
          llvm::any_of(pipeline->filesToWrite(), [](const std::string &file) { return !file.empty(); }))
        return fail("the pipeline writes a file of its own, and each model would replace it");
      pipelines.push_back(std::move(*pipeline));
    }
    if (Error error = checkPlan())
      return error;
    return request.output.empty() ? Error::success() : makeFolders();
  }

  ArrayRef<Pipeline::Variant> variants() const { return pipelines.front().variants(); }

  /// The output mirrors the input, unless the runtime loads folders of its own kind.
  Error arrange() {
    auto pipeline = buildPipeline(pipelineOf(request), registry);
    if (!pipeline)
      return pipeline.takeError();
    if (!pipeline->variants().empty())
      arrangeForWeb(pipeline->variants(), listing);
    else if (pipeline->target() && pipeline->target()->needs().genaiConfig)
      return arrangeForGenai(request.input, listing);
    return Error::success();
  }

  /// One plan for all models. An output may reach an input through a link, or because one folder lies in the other.
  Error checkPlan() const {
    FilePlan plan;
    auto write = [&](const std::string &path, const Twine &role) {
      if (!request.output.empty())
        plan.write(joinedPath(request.output, path), role.str());
    };
    for (const std::string &path : llvm::concat<const std::string>(listing.otherFiles, listing.dataFiles))
      plan.read(joinedPath(request.input, path), "also one of the input folder");
    for (const std::string &path : listing.otherFiles)
      write(path, "the copy of " + quote(path));
    for (auto [model, own, pipeline] : llvm::zip_equal(listing.models, requests, pipelines)) {
      plan.read(own.input, "also one of the input folder");
      planReads(own, pipeline, plan);
      write(model.outputPath, "the result of " + quote(model.path));
      for (const Pipeline::Variant &variant : variants())
        write(variantOf(model, variant.suffix).outputPath, "a variant of " + quote(model.path));
      for (const std::string &path : model.dataPaths())
        write(path, "the weights of " + quote(model.path));
      const std::vector<std::string> others = {own.dot, own.savedPipeline, own.deployment.savedTarget};
      for (const std::string &path : llvm::concat<const std::string>(own.reports, others, pipeline.filesToWrite()))
        plan.write(path, "a file about " + quote(model.path));
    }
    if (Error error = plan.check())
      return error;
    const bool makesChunks = !request.output.empty() && request.saving.maxDataFileSize != UINT64_MAX;
    return makesChunks ? checkRoomForChunks(request, listing) : Error::success();
  }

  Error makeFolders() const {
    std::vector<std::string> folders = {""};
    llvm::append_range(folders, listing.folders);
    for (const std::string &folder : folders) {
      const auto mode = llvm::sys::fs::getPermissions(joinedPath(request.input, folder));
      const std::string made = joinedPath(request.output, folder);
      if (const std::error_code cause = llvm::sys::fs::create_directories(
              made, true, mode ? *mode | llvm::sys::fs::owner_all : llvm::sys::fs::all_all))
        return cannotWrite(made, cause);
    }
    return Error::success();
  }

  /// The largest first, so that the threads end together.
  void runModels(function_ref<void(const FolderResult::Entry &)> onModel) {
    auto order = llvm::to_vector(llvm::seq(listing.models.size()));
    std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return listing.models[index].bytes; });
    // Timings need the machine to themselves, and calibration uses all cores anyway.
    const bool takesTurns = request.bench || !variants().empty() ||
                            (!request.pipeline.samples.empty() && pipelines[0].numerics() == Numerics::Lossy);
    llvm::DefaultThreadPool pool(llvm::hardware_concurrency(takesTurns ? 1 : parallel::threadCount()));
    std::mutex mutex;
    auto add = [&](FolderResult::Entry entry) {
      const std::scoped_lock lock(mutex);
      result.status = worseOf(result.status, entry.result.status);
      if (onModel)
        onModel(entry);
      result.models.push_back(std::move(entry));
    };
    for (const size_t index : order)
      pool.async([&, index] { runModel(index, add); });
    pool.wait();
    std::ranges::sort(result.models, {}, &FolderResult::Entry::path);
  }

  /// With its variants, which share the samples and what those have shown. One whose start has failed is left out.
  void runModel(size_t index, function_ref<void(FolderResult::Entry)> add) const {
    const Listing::ModelFile &model = listing.models[index];
    const Pipeline &whole = pipelines[index];
    std::map<std::string, std::unique_ptr<Model>> made;
    std::shared_ptr<samples::Source> samples = request.running.samples;
    auto runOne = [&](Request own, const Pipeline &pipeline, const std::string &suffix, const std::string &path) {
      if (!whole.variants().empty())
        saveForWeb(own.saving);
      own.running.samples = samples;
      Result outcome = driver::run(own, registry, pipeline);
      if (outcome.samples)
        samples = std::exchange(outcome.samples, nullptr);
      made[suffix] = std::move(outcome.model);
      if (outcome.status != Status::Done)
        made[suffix].reset();
      add({path, std::move(outcome)});
    };
    runOne(requests[index], whole.withoutVariants(), "", model.outputPath);

    std::any calibration;
    for (const Pipeline::Variant &variant : whole.variants()) {
      const Listing::ModelFile file = variantOf(model, variant.suffix);
      Request own = requestFor(request, file, listing);
      own.input = joinedPath(request.output, file.outputPath);
      own.model = made[variant.from].get();
      own.savedPipeline.clear();
      own.running.sharedCalibration = variant.from.empty() ? &calibration : nullptr;
      if (own.model)
        runOne(own, variant.pipeline, variant.suffix, file.outputPath);
    }
  }

  const Request &request;
  Registry registry;
  Listing listing;
  std::vector<Request> requests;
  std::vector<Pipeline> pipelines;
  FolderResult result;
};

} // namespace

FolderResult runFolder(const Request &request, function_ref<void(const FolderResult::Entry &)> onModel) {
  return FolderRun(request).run(onModel);
}

void FolderResult::printTable(llvm::raw_ostream &out) const {
  std::vector<std::pair<std::string, const Report *>> rows;
  rows.reserve(models.size());
  for (const Entry &entry : models)
    rows.emplace_back(entry.path, entry.result.report.get());
  // A chat folder is its one model.
  if (models.size() == 1 && models[0].result.status == Status::Done && models[0].result.report->check &&
      models[0].result.report->check->generatingRuns != 0)
    models[0].result.printSummary(out);
  printFolderTable(rows, copiedFiles, out);
}

} // namespace onnxopt::driver
