#include "onnxopt/Runtime/Generation.h"

#include "Support/Interruption.h"

#include <cmath>
#include <random>

namespace onnxopt::runtime {
namespace {

size_t longestOf(ArrayRef<Tokens> rows) { return std::ranges::max(rows, {}, &Tokens::size).size(); }

Tokens padded(Tokens row, size_t length, Padding padding) {
  row.insert(padding == Padding::AtEnd ? row.end() : row.begin(), length - row.size(), 0);
  return row;
}

Tensor matrixFor(const Decoder::Input &input, ArrayRef<Tokens> rows) {
  Tokens numbers;
  for (const Tokens &row : rows)
    llvm::append_range(numbers, row);
  return Tensor::ofIntegers(input.type.elementType(), {std::ssize(rows), std::ssize(rows[0])}, numbers);
}

/// Any other dynamic axis is that of the batch.
Tensor emptyCache(const Decoder::Cache &cache, int64_t batch) {
  auto dims =
      llvm::map_to_vector(cache.type.shape(), [&](const Dim &dim) { return dim.constant().value_or(batch); });
  dims[cache.timeAxis] = 0;
  return Tensor::ofReals(cache.type.elementType(), dims, {});
}

Tensor rowOf(const Tensor &logits, int64_t row) {
  const int64_t vocabulary = logits.dims().back();
  std::vector<double> numbers(vocabulary);
  logits.readReals(row * vocabulary, numbers);
  return Tensor::ofReals(ElementType::Float, {1, vocabulary}, numbers);
}

/// The standard's distributions differ from library to library, but its generators do not.
int64_t drawFrom(const Tensor &logits, std::mt19937 &generator) {
  std::vector<double> sums = logits.reals();
  const double largest = std::ranges::max(sums);
  double total = 0;
  for (double &sum : sums)
    sum = total += std::exp(sum - largest);
  const double share = static_cast<double>(generator()) / 0x1p32;
  return std::min(llvm::upper_bound(sums, share * total) - sums.begin(),
                  std::max<ptrdiff_t>(std::ssize(sums) - 2, 0));
}

} // namespace

std::vector<Tokens> Generation::masksAfter(ArrayRef<Tokens> rows) const {
  std::vector<Tokens> longer = masks;
  longer.resize(rows.size());
  for (auto [mask, row] : llvm::zip_equal(longer, rows))
    llvm::append_range(mask, padded(Tokens(row.size(), 1), longestOf(rows), padding));
  return longer;
}

Feed Generation::feedFor(ArrayRef<Tokens> rows) const {
  std::vector<Tokens> tokens, positions;
  for (auto [index, row] : llvm::enumerate(rows)) {
    const int64_t first = masks.empty() ? 0 : sumOf(masks[index]);
    const auto counted = llvm::seq(first, first + std::ssize(row));
    tokens.push_back(padded(row, longestOf(rows), padding));
    positions.push_back(padded({counted.begin(), counted.end()}, longestOf(rows), padding));
  }
  Feed feed = caches;
  feed[decoder.tokens.name] = matrixFor(decoder.tokens, tokens);
  if (decoder.mask)
    feed[decoder.mask.name] = matrixFor(decoder.mask, masksAfter(rows));
  if (decoder.positions)
    feed[decoder.positions.name] = matrixFor(decoder.positions, positions);
  if (const Decoder::Input &flag = decoder.cacheSwitch)
    feed[flag.name] = Tensor::ofIntegers(
        ElementType::Bool, SmallVector<int64_t>(std::max<int64_t>(flag.type.rank(), 0), 1), masks.empty() ? 0 : 1);
  for (const Decoder::Cache &cache : decoder.caches)
    feed.try_emplace(cache.name, emptyCache(cache, std::ssize(rows)));
  return feed;
}

Expected<std::vector<Tensor>> Generation::append(Runner &runner, ArrayRef<Tokens> rows) {
  allowInterruption();
  const RunOutcome outcome = runner.run(feedFor(rows));
  if (outcome.refusal)
    return outcome.refusal.toError();
  masks = masksAfter(rows);
  // A backend that keeps the cache to itself gives no tensor.
  for (const Decoder::Cache &cache : decoder.caches)
    if (!outcome.outputs.at(cache.output).empty())
      caches[cache.name] = outcome.outputs[cache.output][0];

  const Tensor logits = outcome.outputs.at(decoder.logits).at(0);
  const auto length = static_cast<int64_t>(longestOf(rows));
  const int64_t numGiven = logits.rank() == 3 && logits.dims()[1] == 1 ? 1 : length;
  if (logits.dims() != ArrayRef<int64_t>{std::ssize(rows), numGiven, decoder.vocabulary})
    return fail("the logits for a length of " + Twine(length) + " are " + logits.type().str());
  std::vector<Tensor> lastRows;
  for (auto [index, row] : llvm::enumerate(rows)) {
    const int64_t last = padding == Padding::AtEnd ? std::min<int64_t>(std::ssize(row), numGiven) : numGiven;
    lastRows.push_back(rowOf(logits, static_cast<int64_t>(index) * numGiven + last - 1));
  }
  return lastRows;
}

Tokens openingTokens(const Decoder &decoder, size_t count, unsigned seed) {
  constexpr int64_t commonTokens = 8192;
  std::mt19937 generator(seed);
  Tokens tokens(count);
  for (int64_t &token : tokens)
    token = static_cast<int64_t>(generator() % std::clamp<int64_t>(decoder.vocabulary - 1, 1, commonTokens));
  return tokens;
}

constexpr size_t longestPrompt = 5;

static std::vector<size_t> raggedPrompts(size_t count) {
  std::vector<size_t> lengths(count, longestPrompt);
  for (auto [index, length] : llvm::enumerate(lengths))
    length -= index % 3;
  return lengths;
}

Expected<Transcript> Transcript::sample(const Decoder &decoder, Runner &runner, size_t numTexts, size_t length,
                                        ArrayRef<int64_t> opening) {
  // Another than those of the texts that a model is calibrated on.
  constexpr unsigned seed = 0x7E57;
  std::mt19937 generator(seed); // NOLINT(bugprone-random-generator-seed): each run is to give the same texts.
  Transcript transcript;
  for (const int64_t token : openingTokens(decoder, decoder.tokens.type.dim(0).is(1) ? 1 : numTexts, seed))
    transcript.texts.emplace_back(opening.vec()).push_back(token);
  Generation generation(decoder);
  for (size_t position = 0; position < length; ++position) {
    std::vector<Tokens> rows;
    for (auto [index, text] : llvm::enumerate(transcript.texts)) {
      if (text.size() == position)
        text.push_back(drawFrom(transcript.logits.back()[index], generator));
      rows.push_back({text[position]});
    }
    if (Error error = generation.append(runner, rows).moveInto(transcript.logits.emplace_back()))
      return error;
  }
  constexpr double leastSnr = 40;
  for (const Padding padding : {Padding::AtEnd, Padding::AtStart}) {
    Outcome own;
    const std::vector<size_t> prompts = raggedPrompts(transcript.texts.size());
    if (decoder.takesPadding() &&
        !llvm::errorToBool(transcript.replayTexts(Generation(decoder, padding), runner, prompts, 1, own)) &&
        own.difference.snr() >= leastSnr)
      transcript.harmlessPaddings.push_back(padding);
  }
  return transcript;
}

Error Transcript::replayTexts(Generation generation, Runner &runner, ArrayRef<size_t> promptLengths,
                              ArrayRef<size_t> steps, Outcome &outcome) const {
  std::vector<size_t> numRead(promptLengths.size());
  for (size_t run = 0; run <= steps.size(); ++run) {
    std::vector<Tokens> rows;
    for (auto [text, done, promptLength] : llvm::zip(texts, numRead, promptLengths)) {
      rows.push_back(ArrayRef(text).slice(done, run == 0 ? promptLength : steps[run - 1]));
      done += rows.back().size();
    }
    auto got = generation.append(runner, rows);
    if (!got)
      return got.takeError();
    ++outcome.numRuns;
    for (auto [index, row] : llvm::enumerate(*got)) {
      const metrics::OutputPair pair = {metrics::OutputKind::Main, {logits[numRead[index] - 1][index]}, {row}};
      const Difference difference = differenceOf(pair.wanted, pair.got, {});
      outcome.scorer.add(pair, &difference,
                         "token " + std::to_string(numRead[index]) + " of text " + std::to_string(index + 1));
      outcome.difference += difference;
    }
  }
  return Error::success();
}

Expected<Transcript::Outcome> Transcript::replay(const Decoder &decoder, Runner &runner,
                                                 ArrayRef<Padding> paddings) const {
  const std::vector<size_t> even(decoder.tokens.type.dim(0).is(1) ? 1 : texts.size(), longestPrompt);
  const std::vector<size_t> ragged = raggedPrompts(even.size());

  // Padding that stays in a cache takes room in a sliding window, so such texts are kept short.
  Outcome outcome;
  const std::vector<size_t> allSteps(logits.size() - longestPrompt, 1);
  if (Error error = replayTexts(Generation(decoder), runner, decoder.sharesCache && decoder.mask ? ragged : even,
                                allSteps, outcome))
    return error;
  for (const Padding padding : decoder.takesPadding() ? paddings : ArrayRef<Padding>())
    if (decoder.sharesCache || llvm::is_contained(harmlessPaddings, padding))
      if (Error error = replayTexts(Generation(decoder, padding), runner, ragged, 1, outcome))
        return error;
  // A merged decoder takes only single tokens once it has a cache.
  const size_t turn = decoder.cacheSwitch ? 1 : logits.size() - longestPrompt - 2;
  if (Error error = replayTexts(Generation(decoder), runner, longestPrompt, {1, turn, 1}, outcome))
    return error;
  return outcome;
}

} // namespace onnxopt::runtime
