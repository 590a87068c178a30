#include "Analysis/FactTable.h"

#include "IR/Polynomial.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallString.h>

namespace onnxopt {
namespace {

template <typename Number> StringRef asKey(const llvm::SmallVectorImpl<Number> &numbers) {
  return {reinterpret_cast<const char *>(numbers.data()), numbers.size_in_bytes()};
}

bool areAlike(ArrayRef<Dim> a, ArrayRef<Dim> b) { return llvm::equal(a, b, detail::areIndistinguishable); }

bool areAlike(const Type &a, const Type &b) {
  return a.kind() == b.kind() && a.elementType() == b.elementType() && a.hasRank() == b.hasRank() &&
         areAlike(a.shape(), b.shape()) && (&a.inner() == &b.inner() || areAlike(a.inner(), b.inner()));
}

llvm::hash_code hashOf(const Type &type) {
  llvm::hash_code hash = llvm::hash_combine(type.elementType(), type.hasRank());
  for (const Dim &dim : type.shape())
    hash = llvm::hash_combine(hash, detail::hashWithBounds(dim));
  return type.inner().isKnown() ? llvm::hash_combine(hash, hashOf(type.inner())) : hash;
}

} // namespace

unsigned FactTable::ByContents::getHashValue(const Facts *facts) {
  llvm::hash_code hash = hashOf(facts->type);
  for (const Dim &dim : facts->contents ? ArrayRef(*facts->contents) : ArrayRef<Dim>())
    hash = llvm::hash_combine(hash, detail::hashWithBounds(dim));
  return hash;
}

bool FactTable::ByContents::isEqual(const Facts *a, const Facts *b) {
  auto isMarker = [](const Facts *facts) { return facts == getEmptyKey() || facts == getTombstoneKey(); };
  if (a == b || isMarker(a) || isMarker(b))
    return a == b;
  return areAlike(a->type, b->type) &&
         (a->contents && b->contents ? areAlike(*a->contents, *b->contents) : a->contents == b->contents);
}

const Facts *FactTable::intern(const Facts &facts) {
  auto [place, isNew] = distinct.insert(&facts);
  if (isNew)
    *place = new (arena.Allocate()) Facts(facts);
  return *place;
}

const Facts *FactTable::factsOf(const Tensor &tensor, bool withContents) {
  SmallVector<int64_t, 16> key = {static_cast<int64_t>(tensor.elementType()), withContents ? 1 : 0, tensor.rank()};
  llvm::append_range(key, tensor.dims());
  llvm::SmallString<128> bytes = asKey(key);
  if (withContents)
    bytes += Tensor::View(tensor).bytes();
  const Facts *&facts = constants[bytes];
  if (!facts)
    facts =
        intern({tensor.type(),
                withContents ? std::make_shared<Shape>(llvm::to_vector_of<Dim, 4>(tensor.integers())) : nullptr});
  return facts;
}

const Conclusion *FactTable::recall(const Premises &premises) const {
  const auto found = conclusions.find(asKey(premises));
  return found == conclusions.end() ? nullptr : &found->second;
}

void FactTable::remember(const Premises &premises, const Node &node, Conclusion conclusion) {
  // A model with more than these does not repeat itself much.
  constexpr size_t maxConclusions = 1 << 16;
  if (conclusions.size() >= maxConclusions)
    return;
  conclusions.try_emplace(asKey(premises), std::move(conclusion));
  llvm::append_range(attributes, node.attributes());
}

} // namespace onnxopt
