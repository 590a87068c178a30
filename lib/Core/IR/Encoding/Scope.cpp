#include "IR/Encoding/Scope.h"

namespace onnxopt {

Scope::Scope(const Scope *outer, size_t capacity) : outer(outer), slots(llvm::NextPowerOf2(capacity * 3 / 2)) {
  values.reserve(capacity);
}

size_t Scope::positionOf(StringRef name, uint32_t hash) const {
  const size_t mask = slots.size() - 1;
  size_t position = hash & mask;
  while (slots[position].number != 0 &&
         (slots[position].hash != hash || values[slots[position].number - 1]->name != name))
    position = (position + 1) & mask;
  return position;
}

ValueImpl *Scope::add(ArrayRef<ValueImpl *> more) {
  ONNXOPT_ASSERT(values.size() + more.size() < slots.size());
  constexpr size_t lookAhead = 16;
  const auto hashes =
      llvm::map_to_vector(more, [](ValueImpl *value) { return llvm::StringMapImpl::hash(value->name); });
  for (auto [index, value] : llvm::enumerate(more)) {
    if (index + lookAhead < hashes.size())
      __builtin_prefetch(&slots[hashes[index + lookAhead] & (slots.size() - 1)]);
    Slot &slot = slots[positionOf(value->name, hashes[index])];
    if (slot.number != 0 || value->name.empty())
      return value;
    values.push_back(value);
    slot = {hashes[index], static_cast<uint32_t>(values.size())};
  }
  return nullptr;
}

ValueImpl *Scope::findHere(StringRef name) const {
  const uint32_t number = slots[positionOf(name, llvm::StringMapImpl::hash(name))].number;
  return number == 0 ? nullptr : values[number - 1];
}

ValueImpl *Scope::find(StringRef name) const {
  ValueImpl *value = findHere(name);
  return value ? value : findOutside(name);
}

std::vector<std::string> Scope::visibleNames() const {
  std::vector<std::string> names = outer ? outer->visibleNames() : std::vector<std::string>();
  for (const ValueImpl *value : values)
    names.emplace_back(value->name.text());
  return names;
}

} // namespace onnxopt
