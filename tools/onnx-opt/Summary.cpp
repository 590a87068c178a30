#include "Summary.h"

#include "Console.h"

#include <llvm/Support/FormatVariadic.h>

#include <algorithm>

namespace onnxopt::tool {
namespace {

constexpr size_t maxRows = 16;

std::string humanBytes(uint64_t bytes) {
  static constexpr const char *units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(units); ++unit)
    amount /= 1024;
  return unit == 0 ? std::to_string(bytes) + " B" : llvm::formatv("{0:f1} {1}", amount, units[unit]).str();
}

std::string percent(double before, double after) {
  return before == 0
             ? ""
             : llvm::formatv("{0}{1:f0}%", after > before ? "+" : "", 100 * (after - before) / before).str();
}

template <typename T>
void printRow(llvm::raw_ostream &out, StringRef name, T before, T after, StringRef change = "") {
  out << StringRef(llvm::formatv("  {0,-28} {1,10} {2,10} {3,7}", name, before, after, change).str()).rtrim()
      << '\n';
}

} // namespace

Census::Census(const Model &model) {
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      ++operators[node.qualifiedOpType()];
    nodes += static_cast<int64_t>(graph.numNodes());
  });
}

void printSummary(const Census &before, const Census &after, double seconds, llvm::raw_ostream &out) {
  using Row = std::pair<std::string, std::pair<int64_t, int64_t>>;
  std::map<std::string, std::pair<int64_t, int64_t>> counts;
  for (const auto &[op, count] : before.operators)
    counts[op].first = count;
  for (const auto &[op, count] : after.operators)
    counts[op].second = count;
  std::vector<Row> rows(counts.begin(), counts.end());
  std::erase_if(rows, [](const Row &row) { return row.second.first == row.second.second; });
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Row &row) { return std::abs(row.second.first - row.second.second); });

  printRow(out, "", "before", "after");
  for (const auto &[op, count] : ArrayRef(rows).take_front(maxRows))
    printRow(out, harmless(op), count.first, count.second);
  if (rows.size() > maxRows)
    out << "  and " << rows.size() - maxRows << " more operators\n";
  printRow(out, "nodes", before.nodes, after.nodes,
           percent(static_cast<double>(before.nodes), static_cast<double>(after.nodes)));
  if (after.bytes != 0)
    printRow(out, "bytes", humanBytes(before.bytes), humanBytes(after.bytes),
             percent(static_cast<double>(before.bytes), static_cast<double>(after.bytes)));
  printRow<std::string>(out, "time", "", llvm::formatv("{0:f2} s", seconds));
}

} // namespace onnxopt::tool
