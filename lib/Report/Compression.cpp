#include "Report/Compression.h"

#include "Report/Console.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {
namespace {

using compression::Summary;
using llvm::json::Object;
using Json = llvm::json::Value;

/// The weights with one format, or with one reason to be left.
struct Group {
  std::string sentence() const {
    const std::string weights = count == 1 ? first->opType + " " + quote(first->layer)
                                           : counted(count, areTables ? "embedding table" : "weight");
    if (first->format.empty())
      return llvm::formatv("{0} left in {1}: {2} ({3})", humanBytes(bytesBefore), plainNameOf(first->type), weights,
                           first->reason);
    return llvm::formatv("{0} -> {1} as {2}: {3}", humanBytes(bytesBefore), humanBytes(bytesAfter), first->format,
                         weights);
  }

  const Summary::Weight *first = nullptr;
  uint64_t count = 0, bytesBefore = 0, bytesAfter = 0;
  bool areTables = true;
};

/// Those that were compressed first, and then the largest first.
std::vector<Group> groupsOf(const Summary &summary) {
  llvm::MapVector<std::pair<StringRef, StringRef>, Group> byFate;
  for (const Summary::Weight &weight : summary.weights) {
    Group &group = byFate.try_emplace({weight.format, weight.reason}, Group{&weight}).first->second;
    ++group.count;
    group.areTables &= weight.opType == "Gather";
    group.bytesBefore += weight.bytesBefore;
    group.bytesAfter += weight.bytesAfter;
  }
  auto values = llvm::make_second_range(byFate);
  std::vector<Group> groups(values.begin(), values.end());
  std::ranges::stable_sort(groups, std::greater(), [](const Group &group) {
    return std::pair(!group.first->format.empty(), group.bytesBefore);
  });
  return groups;
}

/// Such as "3 activations in uint16, as 8 bits would lose too much: 'a', 'b', 'c'".
std::vector<std::string> sentencesOnActivations(const Summary &summary, size_t mostNames) {
  auto listed = [&](ArrayRef<std::string> names) {
    const std::string more =
        names.size() > mostNames ? " and " + std::to_string(names.size() - mostNames) + " more" : "";
    return llvm::join(names.take_front(mostNames), ", ") + more;
  };
  std::vector<std::string> sentences;
  if (const auto &names = summary.wideActivations; !names.empty())
    sentences.push_back(
        llvm::formatv("{0} in {1}, as 8 bits would lose too much: {2}", counted(names.size(), "activation"),
                      plainNameOf(summary.wideType),
                      listed(llvm::map_to_vector(names, [](StringRef name) { return quote(name); }))));
  if (!summary.floatNodes.empty())
    sentences.push_back(counted(summary.floatNodes.size(), "node") +
                        " left in floats: " + listed(summary.floatNodes));
  return sentences;
}

/// The points as places in a box of 100 by 100: bytes to the right, and the logarithm of the loss upward.
Json chartOf(const Summary::Search &search) {
  std::vector<Summary::Point> points = search.curve;
  std::erase_if(points, [](const Summary::Point &point) { return !(point.loss > 0 && std::isfinite(point.loss)); });
  if (points.empty())
    return nullptr;
  const auto [smallest, largest] = std::ranges::minmax(points, {}, &Summary::Point::bytes);
  const auto [closest, farthest] = std::ranges::minmax(points, {}, &Summary::Point::loss);
  auto place = [](double part, double whole) {
    return llvm::formatv("{0:f1}", whole > 0 ? 4 + 92 * part / whole : 50.0).str();
  };
  auto ofPoint = [&](const Summary::Point &point) {
    return Object{{"left", place(static_cast<double>(point.bytes - smallest.bytes),
                                 static_cast<double>(largest.bytes - smallest.bytes))},
                  {"bottom", place(std::log(point.loss / closest.loss), std::log(farthest.loss / closest.loss))},
                  {"mood", point.keepsBudget ? "good" : "bad"},
                  {"isChosen", point.isChosen},
                  {"label", humanBytes(point.bytes) + ", " + shortNumber(point.loss)}};
  };
  return Object{
      {"points", arrayOf(points, ofPoint)},
      {"smallest", humanBytes(smallest.bytes)},
      {"largest", humanBytes(largest.bytes)},
      {"scale", search.measure + " from " + shortNumber(closest.loss) + " to " + shortNumber(farthest.loss)}};
}

} // namespace

void Report::addCompression(const Summary &summary) {
  Summary &all = compression ? *compression : compression.emplace(Summary{});
  std::erase_if(all.weights, [](const Summary::Weight &weight) { return weight.format.empty(); });
  llvm::append_range(all.weights, summary.weights);
  if (summary.search)
    all.search = summary.search;
  llvm::append_range(all.wideActivations, summary.wideActivations);
  all.wideType = summary.wideActivations.empty() ? all.wideType : summary.wideType;
  all.floatNodes = summary.floatNodes;
}

void printCompression(const Summary &summary, llvm::raw_ostream &out) {
  constexpr size_t maxGroups = 8;
  const std::vector<Group> groups = groupsOf(summary);
  for (const Group &group : ArrayRef(groups).take_front(maxGroups))
    out << "  " << escapeForDisplay(group.sentence()) << '\n';
  if (groups.size() > maxGroups)
    out << "  and " << groups.size() - maxGroups << " more reasons, which --report gives\n";
  for (const std::string &sentence : sentencesOnActivations(summary, maxGroups))
    out << "  " << escapeForDisplay(sentence) << '\n';
  if (summary.search)
    out << "  budget kept: " << escapeForDisplay(summary.search->outcome) << '\n';
}

Json compressionForScripts(const Summary &summary) {
  auto unlessEmpty = [](const std::string &words) { return words.empty() ? Json(nullptr) : jsonText(words); };
  auto ofWeight = [&](const Summary::Weight &weight) {
    return Object{{"layer", jsonText(weight.layer)},      {"op", jsonText(weight.opType)},
                  {"format", unlessEmpty(weight.format)}, {"reason", unlessEmpty(weight.reason)},
                  {"bytes_before", weight.bytesBefore},   {"bytes_after", weight.bytesAfter}};
  };
  auto ofPoint = [](const Summary::Point &point) {
    return Object{{"bytes", point.bytes},
                  {"loss", jsonNumber(point.loss)},
                  {"keeps_budget", point.keepsBudget},
                  {"chosen", point.isChosen}};
  };
  auto ofActivation = [&](const std::string &name) {
    return Object{{"name", jsonText(name)}, {"type", plainNameOf(summary.wideType)}};
  };
  Object object{
      {"weights", arrayOf(summary.weights, ofWeight)},
      {"wide_activations", arrayOf(summary.wideActivations, ofActivation)},
      {"float_nodes", arrayOf(summary.floatNodes, [](const std::string &node) { return jsonText(node); })},
      {"search", nullptr}};
  if (const auto &search = summary.search)
    object["search"] = Object{{"measure", search->measure},
                              {"outcome", jsonText(search->outcome)},
                              {"keeps_budget", search->keepsBudget},
                              {"curve", arrayOf(search->curve, ofPoint)}};
  return object;
}

Json compressionForPage(const Summary &summary) {
  auto ofWeight = [](const Summary::Weight &weight) {
    return Object{{"layer", escapeForDisplay(weight.layer)},
                  {"op", escapeForDisplay(weight.opType)},
                  {"fate", escapeForDisplay(weight.format.empty() ? "left: " + weight.reason : weight.format)},
                  {"was", humanBytes(weight.bytesBefore)},
                  {"now", humanBytes(weight.bytesAfter)}};
  };
  return Object{
      {"groups", arrayOf(groupsOf(summary), [](const Group &group) { return escapeForDisplay(group.sentence()); })},
      {"activations", arrayOf(sentencesOnActivations(summary, SIZE_MAX),
                              [](const std::string &each) { return escapeForDisplay(each); })},
      {"weights", arrayOf(summary.weights, ofWeight)},
      {"reached", summary.search ? Json(escapeForDisplay(summary.search->outcome)) : nullptr},
      {"chart", summary.search ? chartOf(*summary.search) : nullptr}};
}

} // namespace onnxopt
