#include "Report/Grouping.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <map>

namespace onnxopt {
namespace {

/// The text around the numbers of a name, and the numbers. There is one text more than there are numbers.
struct Pieces {
  explicit Pieces(StringRef name) {
    for (;;) {
      texts.push_back(name.take_until(llvm::isDigit));
      name = name.drop_front(texts.back().size());
      if (name.empty())
        return;
      numbers.push_back(name.take_while(llvm::isDigit));
      name = name.drop_front(numbers.back().size());
    }
  }

  std::vector<StringRef> texts, numbers;
};

std::string summaryOf(ArrayRef<StringRef> numbers) {
  if (llvm::all_equal(numbers))
    return numbers.front().str();
  uint64_t first = 0;
  const bool isRange = !numbers.front().getAsInteger(10, first) &&
                       llvm::all_of(llvm::seq(numbers.size()),
                                    [&](size_t index) { return numbers[index] == std::to_string(first + index); });
  return isRange ? ("{" + numbers.front() + ".." + numbers.back() + "}").str() : "*";
}

} // namespace

std::vector<NameGroup> groupNames(ArrayRef<std::pair<std::string, std::string>> entries) {
  constexpr size_t leastGroup = 3;
  std::vector<Pieces> pieces;
  std::map<std::pair<std::vector<StringRef>, StringRef>, std::vector<size_t>> alike;
  for (auto [index, entry] : llvm::enumerate(entries))
    alike[{pieces.emplace_back(entry.first).texts, entry.second}].push_back(index);
  std::vector<NameGroup> groups;
  for (const auto &[key, members] : alike) {
    if (members.size() < leastGroup) {
      for (const size_t index : members)
        groups.push_back({entries[index].first, index, 1});
      continue;
    }
    std::string name = key.first.front().str();
    for (const size_t place : llvm::seq(key.first.size() - 1))
      name += summaryOf(llvm::map_to_vector(members, [&](size_t index) { return pieces[index].numbers[place]; })) +
              key.first[place + 1].str();
    groups.push_back({name, members.front(), members.size()});
  }
  std::ranges::sort(groups, {}, &NameGroup::first);
  return groups;
}

} // namespace onnxopt
