#include "Transformers/Decoders/GroupQuery.h"

#include "Transformers/Decoders/Positions.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::decoders {

using namespace builders;
using enum ElementType;

namespace {

/// The kernel takes heads, and the halves of what it turns, in multiples of this.
constexpr int64_t featuresAtOnce = 8;
/// Hides a score, and leaves room for it in float16.
constexpr double paddingFill = -3e4;

Term columnsOf(const Term &matrix, const Term &first, const Term &end) {
  return op("Slice", {matrix, first, end, Length(1).asVector(matrix.rewriter())});
}

Term countTokens(const Term &mask) { return mask.cast(Bool).cast(Int32).reduce("ReduceSum", 1); }

class Fuser {
public:
  Fuser(const Decoder &decoder, int64_t contextLength, bool sharesCache, Rewriter &rewriter)
      : decoder(decoder), sharesCache(sharesCache), rewriter(rewriter), graph(rewriter.model().graph()),
        positions(decoder, contextLength, rewriter), tokens(termOf(decoder.tokens, rewriter)),
        mask(termOf(decoder.mask, rewriter)) {}

  Fused run() {
    const auto softmaxes = filterToVector(llvm::make_pointer_range(graph.nodes()),
                                          [](const Node *node) { return isOp(*node, "Softmax"); });
    rewriter.insertBefore(*graph.nodes().begin());
    buildSharedOperands();

    Refusal firstRefusal;
    for (Node *softmax : softmaxes) {
      const Outcome outcome = rewriter.attempt(*softmax, [&](Rewriter &) {
        return fuseAttentionAs(std::bind_front(&Fuser::build, this), *softmax, rewriter, /*seesToAll=*/true);
      });
      if (!firstRefusal && outcome.refusal())
        firstRefusal = Refusal("at " + softmax->describe() + ", " + outcome.reason());
    }
    if (2 * fused.numLayers != std::ssize(decoder.caches))
      decline(firstRefusal ? firstRefusal.reason
                           : "its caches are not those of keys and values that attention reads");
    if (sharesCache && !decoder.positions)
      countLearntPositions();
    for (const Decoder::Cache &cache : decoder.caches)
      measureByMask(cache);
    if (sharesCache)
      movePaddingToEnd();
    requireCachesArePrivate();
    return fused;
  }

private:
  void buildSharedOperands() {
    const Term total = mask.length(1).asVector(rewriter).cast(Int32);
    totalLength = total.squeeze(0);
    if (sharesCache) {
      lastPlaces = countTokens(mask).squeeze(1) - 1;
      return;
    }
    lastPlaces = op("Expand", {total - 1, tokens.length(0).asVector(rewriter)});
    const Term hidden = (1 - mask.cast(decoder.caches[0].type.elementType())) * paddingFill;
    bias = op("Expand", {hidden.unsqueeze({1, 2}), vectorOf(rewriter, {tokens.length(1), 1})});
  }

  /// [batch, tokens]. Where the cache is shared, a position is a place in it.
  Term positionsOfTokens() const {
    if (!sharesCache && decoder.positions)
      return termOf(decoder.positions, rewriter).cast(Int64);
    const Term slots = sharesCache ? mask : op("Expand", {mask.number(1), op("Shape", mask)});
    const Term numEarlier =
        countTokens(columnsOf(slots, Length(0).asVector(rewriter), pastLength().asVector(rewriter)));
    return numEarlier.cast(Int64) + builders::positions(rewriter, tokens.length(1));
  }

  Length pastLength() const { return mask.length(1) - tokens.length(1); }

  /// A model that takes no positions counts from the length of the cache, which is the same for all rows.
  void countLearntPositions() {
    for (Node *lookup : llvm::to_vector(llvm::make_pointer_range(graph.nodes()))) {
      if (lookup->isErased() || !isOp(*lookup, "Gather") || !constantOf(lookup->operand(0)) ||
          rewriter.rankOf(lookup->operand(0)) != 2 || !isReal(rewriter.elementTypeOf(lookup->result())) ||
          rewriter.rankOf(lookup->operand(1)) < 1 || rewriter.rankOf(lookup->operand(1)) > 2)
        continue;
      if (const std::optional<int64_t> offset = positions.offsetOf(*lookup->operand(1))) {
        rewriter.insertBefore(*lookup);
        const Term rows = positionsOfTokens() + static_cast<double>(*offset);
        rewriter.setOperand(*lookup, 1, rows.value());
      }
    }
  }

  /// A buffer that is shared is longer than what it holds, so whatever asks for its shape is told by the mask.
  void measureByMask(const Decoder::Cache &cache) {
    Value *past = termOf(cache, rewriter).value();
    for (Value *each : {past, graph.outputs()[cache.output]})
      for (const Use &use : SmallVector<Use>(each->uses())) {
        Node *shape = use.user();
        if (!shape || !isOp(*shape, "Shape"))
          continue;
        rewriter.insertBefore(*shape);
        const Length length = each == past ? pastLength() : mask.length(1);
        const Term lengths = vectorOf(
            rewriter, {tokens.length(0), cache.type.dim(1).lowerBound(), length, cache.type.dim(3).lowerBound()});
        rewriter.replace(*shape,
                         lengths.slice(0, shape->intAttribute("start", 0), shape->intAttribute("end", 4)).value());
      }
  }

  /// Only if they are turned alike.
  const Angles *unturn(Heads &query, Heads &key) {
    const std::optional<Turned> queries = positions.rotationOf(query), keys = positions.rotationOf(key);
    if (!queries || !keys || queries->angles != keys->angles)
      return nullptr;
    std::tie(query, key) = std::pair(queries->heads, keys->heads);
    return queries->angles;
  }

  std::pair<Value *, Value *> tablesOf(const Angles &angles) {
    auto &[cosines, sines] = tables[&angles];
    if (!cosines || cosines->isErased())
      std::tie(cosines, sines) = std::pair(rewriter.constant(angles.cosines), rewriter.constant(angles.sines));
    return {cosines, sines};
  }

  Value *turnedByPositions(const Heads &heads, const Angles &angles) {
    const auto [cosines, sines] = tablesOf(angles);
    return customNode(rewriter, "com.microsoft.RotaryEmbedding",
                      {packed(heads, rewriter), positionsOfTokens().value(), cosines, sines},
                      {Attribute::ofInt("interleaved", angles.areOfNeighbours ? 1 : 0),
                       Attribute::ofInt("num_heads", numHeadsOf(heads)),
                       Attribute::ofInt("rotary_embedding_dim", 2 * angles.cosines.dims()[1])})
        .result();
  }

  FusedAttention build(const AttentionBlock &block, Rewriter &) {
    require(block.pastKey && block.pastKey->isInput() && block.pastValue->isInput(), "it appends to no cache");
    const int64_t features = block.key.dim(3).lowerBound();
    require(features % featuresAtOnce == 0 && block.value.dim(3).is(features),
            "its heads do not all have the same multiple of 8 features");
    const std::optional<int64_t> window = positions.windowOf(block.mask);
    Heads query = block.query, key = block.key;
    const Angles *angles = unturn(query, key);
    // In a cache that keeps its padding, the places are not the positions.
    const bool turnsInside = angles && sharesCache && angles->cosines.dims()[1] % featuresAtOnce == 0 &&
                             features % (2 * featuresAtOnce) == 0;
    auto operandOf = [&](const Heads &heads) {
      return angles && !turnsInside ? turnedByPositions(heads, *angles) : packed(heads, rewriter);
    };

    SmallVector<Value *> operands = {operandOf(query),   operandOf(key),  packed(block.value, rewriter),
                                     block.pastKey,      block.pastValue, lastPlaces.value(),
                                     totalLength.value()};
    SmallVector<Attribute> attributes = {Attribute::ofInt("num_heads", numHeadsOf(query)),
                                         Attribute::ofInt("kv_num_heads", numHeadsOf(key)),
                                         Attribute::ofFloat("scale", static_cast<float>(block.scale))};
    if (!sharesCache) {
      operands.append({nullptr, nullptr, nullptr, bias.value()});
    } else if (turnsInside) {
      const auto [cosines, sines] = tablesOf(*angles);
      operands.append({cosines, sines});
      attributes.append({Attribute::ofInt("do_rotary", 1),
                         Attribute::ofInt("rotary_interleaved", angles->areOfNeighbours ? 1 : 0)});
    }
    if (window) {
      attributes.push_back(Attribute::ofInt("local_window_size", *window));
      fused.narrowestWindow = std::min(fused.narrowestWindow.value_or(INT64_MAX), *window);
    }
    const Node &node = customNode(rewriter, "com.microsoft.GroupQueryAttention", operands, attributes, 3);
    ++fused.numLayers;
    const Node *keySource = producerOf(key.base);
    fused.numTurnedOutside +=
        !angles && keySource && (isOp(*keySource, "Add") || isOp(*keySource, "Concat")) ? 1 : 0;
    return {unpacked(node.result(), block, rewriter), node.result(1), node.result(2)};
  }

  /// The kernel knows only padding at the end. So the tokens of each row are moved to its start, in their order,
  /// and the outputs are moved back.
  void movePaddingToEnd() {
    rewriter.nodeGrowth();
    const auto made = collect<llvm::DenseSet<const Node *>>(rewriter.createdNodes());
    const SmallVector<Use> usesOfMask(mask.value()->uses());
    rewriter.insertBefore(*graph.nodes().begin());
    const Term flags = maskOfNewTokens(decoder, rewriter), isToken = flags.cast(Bool), ones = isToken.cast(Int64);
    const Term axis = Length(1).asScalar(rewriter);
    const Attribute exclusive = Attribute::ofInt("exclusive", 1);
    const Term places = where(isToken, op("CumSum", {ones, axis}, exclusive),
                              ones.reduce("ReduceSum", 1) + op("CumSum", {1 - ones, axis}, exclusive));
    auto moved = [&](const Term &rows) {
      return op("ScatterElements", {rows, places, rows}, Attribute::ofInt("axis", 1));
    };

    const Term movedMask =
        concat({columnsOf(mask, Length(0).asVector(rewriter), pastLength().asVector(rewriter)), moved(flags)}, 1);
    for (const Use &use : usesOfMask)
      if (use.user() && !made.contains(use.user()) && !isOp(*use.user(), "Shape"))
        rewriter.setOperand(*use.user(), use.index(), movedMask.value());
    for (const Decoder::Input &input : {decoder.tokens, decoder.positions})
      if (input)
        rewriter.replace(*termOf(input, rewriter).value(), *moved(termOf(input, rewriter)).value());

    rewriter.insertAtEnd(graph);
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      if (std::ranges::find(decoder.caches, index, &Decoder::Cache::output) != decoder.caches.end())
        continue;
      const Term output(rewriter, graph.outputs()[index]);
      require(output.rank() == 3 && !output.length(1).dim.isConstant(),
              "its output " + quote(output.value()->name()) + " has no row for each token");
      rewriter.setOutput(graph, index,
                         *op("GatherND", {output, places.unsqueeze(2)}, Attribute::ofInt("batch_dims", 1)).value());
    }
  }

  void requireCachesArePrivate() {
    rewriter.nodeGrowth();
    for (const Decoder::Cache &cache : decoder.caches)
      require(termOf(cache, rewriter).value()->hasOneUse() && graph.outputs()[cache.output]->hasOneUse(),
              "more than one layer's attention reads its cache " + quote(cache.name));
  }

  const Decoder &decoder;
  const bool sharesCache;
  Rewriter &rewriter;
  Graph &graph;
  Positions positions;
  const Term tokens, mask;
  Term totalLength, lastPlaces, bias;
  std::map<const Angles *, std::pair<Value *, Value *>> tables;
  Fused fused;
};

} // namespace

Term termOf(const Decoder::Input &input, Rewriter &rewriter) {
  return {rewriter, llvm::cantFail(findInput(rewriter.model(), {input.name, ""}))};
}

Term maskOfNewTokens(const Decoder &decoder, Rewriter &rewriter) {
  const Term first = -termOf(decoder.tokens, rewriter).length(1).asVector(rewriter);
  return columnsOf(termOf(decoder.mask, rewriter), first, Length(INT32_MAX).asVector(rewriter));
}

Fused fuseLayers(const Decoder &decoder, int64_t contextLength, bool sharesCache, Rewriter &rewriter) {
  require(static_cast<bool>(decoder.mask), "it takes no mask, from which the length of a text could be told");
  for (const Decoder::Cache &cache : decoder.caches)
    require(cache.type.rank() == 4 && cache.timeAxis == 2 && cache.type.dim(1).isConstant() &&
                cache.type.dim(3).isConstant(),
            "its cache " + quote(cache.name) + " is not [batch, heads, positions, features]");
  const ElementType type = decoder.caches[0].type.elementType();
  require((type == Float || type == Float16) &&
              rewriter.target().runs({"com.microsoft", "GroupQueryAttention", 1, {type}}),
          rewriter.target().name() + " has no GroupQueryAttention for " + nameOf(type));
  return Fuser(decoder, contextLength, sharesCache, rewriter).run();
}

} // namespace onnxopt::decoders
