// RNN, GRU and LSTM: first in a plainer form of the same operator, and else step by step.
#include "Lowerings/Families.h"
#include "Lowerings/Formulas.h"

namespace onnxopt::lowerings {
namespace {

enum Operand : size_t { Steps, Weights, Recurrence, Bias, SequenceLengths, FirstState, FirstCell, Peepholes };

bool isBidirectional(const Site &site) { return site.text("direction", "forward") == "bidirectional"; }
bool runsBackwards(const Site &site, int64_t direction) {
  return direction == 1 || site.text("direction", "") == "reverse";
}
size_t numStates(const Site &site) { return site.is("LSTM") ? 2 : 1; }

Terms timeFirst(const Site &site) {
  require(site.flag("layout"));
  Terms operands = site.operands();
  for (const size_t index : {Steps, FirstState, FirstCell})
    if (site[index])
      operands[index] = site[index].moveAxis(0, 1);
  Terms results = site.same(operands, {}, StringRef("layout"));
  for (auto [index, result] : llvm::enumerate(results))
    if (result)
      result = result.moveAxis(index == 0 ? 2 : 1, 0);
  return results;
}

Term zeroState(const Site &site) {
  return site[Steps].number(0).expand(
      {site[Recurrence].length(0), site[Steps].length(1), site[Recurrence].length(2)});
}

// With all results and initial states, and without lengths that say nothing.
Terms plainPorts(const Site &site) {
  require(!site.flag("layout") && site.cause() != Refusal::Cause::Operator);
  Terms operands = site.operands();
  operands.resize(std::max(operands.size(), FirstState + numStates(site)));
  for (Term &state : llvm::MutableArrayRef(operands).slice(FirstState, numStates(site)))
    state = state ? state : zeroState(site);
  const auto length = matchers::fillOf(site.node.operand(SequenceLengths));
  if (length && site[Steps].length(0).dim.is(static_cast<int64_t>(*length)))
    operands[SequenceLengths] = {};
  return site.resultsOf(site.rewriter.createNode("", site.node.opType(), valuesOf(operands), site.node.attributes(),
                                                 1 + numStates(site)));
}

/// The names of the activations of one direction.
SmallVector<std::string> activationsOf(const Site &site, int64_t direction) {
  SmallVector<std::string> names = {"Tanh"};
  if (!site.is("RNN"))
    names.insert(names.begin(), "Sigmoid");
  if (site.is("LSTM"))
    names.emplace_back("Tanh");
  const Attribute *given = site.node.attribute("activations");
  if (!given)
    return names;
  require(given->strings().size() >= names.size() * (direction + 1), "it lacks an activation");
  return SmallVector<std::string>(given->strings().slice(names.size() * direction, names.size()));
}

/// The results of all directions, from those of each.
Terms joinDirections(ArrayRef<Terms> directions) {
  Terms results;
  for (size_t index = 0; index < directions[0].size(); ++index)
    results.push_back(directions[0][index]
                          ? concat(llvm::map_to_vector(directions, [&](const Terms &each) { return each[index]; }),
                                   index == 0 ? 1 : 0)
                          : Term());
  return results;
}

Terms forwardOnly(const Site &site) {
  require(site.text("direction", "forward") != "forward" && !site.flag("layout") && !site[SequenceLengths] &&
          !site.node.attribute("activation_alpha"));
  SmallVector<Terms> directions;
  for (const int64_t direction : allAxes(isBidirectional(site) ? 2 : 1)) {
    Terms operands = site.operands();
    for (Term &operand : llvm::drop_begin(operands))
      operand = operand ? operand.slice(0, direction, direction + 1) : operand;
    if (runsBackwards(site, direction))
      operands[Steps] = site[Steps].reversed(0);
    SmallVector<Attribute> changes;
    if (site.node.attribute("activations"))
      changes.push_back(Attribute::ofStrings("activations", activationsOf(site, direction)));
    Terms &results = directions.emplace_back(site.same(operands, changes, StringRef("direction")));
    if (results[0] && runsBackwards(site, direction))
      results[0] = results[0].reversed(0);
  }
  return joinDirections(directions);
}

/// One direction of a recurrent node.
class Cell {
public:
  /// Takes the parameters of its activations from the front of the two lists.
  Cell(const Site &site, int64_t direction, ArrayRef<double> &alphas, ArrayRef<double> &betas)
      : site(site), direction(direction), recurrence(own(Recurrence).transpose({1, 0})) {
    for (const std::string &name : activationsOf(site, direction)) {
      activations.push_back({name, alphas, betas});
      activate(recurrence.number(0), name, alphas, betas);
    }
  }

  /// The results of the node for this direction.
  Terms run() const {
    constexpr int64_t nodesPerStep = 32;
    const int64_t count = site[Steps].staticLength(0);
    require(count > 0 && count <= maxUnrolledNodes / nodesPerStep, "it has too many steps, or none");
    Term inputs = op("MatMul", {site[Steps], own(Weights).transpose({1, 0})});
    const Term recurrentBias = site[Bias] ? own(Bias).part(0, 1, 2) : Term();
    if (site[Bias])
      inputs = inputs + own(Bias).part(0, 0, 2);
    Terms states, outputs(count);
    for (size_t index = 0; index < numStates(site); ++index)
      states.push_back((site[FirstState + index] ? site[FirstState + index] : zeroState(site)).pick(0, direction));
    for (const int64_t turn : allAxes(count)) {
      const int64_t time = runsBackwards(site, direction) ? count - 1 - turn : turn;
      Terms next = step(inputs.pick(0, time), states, recurrentBias);
      outputs[time] = next[0];
      if (site[SequenceLengths]) {
        const Term isLive = (site[SequenceLengths] > static_cast<double>(time)).unsqueeze(1);
        outputs[time] = where(isLive, next[0], next[0].number(0));
        for (auto [now, before] : llvm::zip(next, states))
          now = where(isLive, now, before);
      }
      states = next;
    }
    Terms results = {stack(outputs, 0).unsqueeze(1)};
    // An empty sequence gives zeros, not its initial state.
    for (const Term &state : states)
      results.push_back(
          (site[SequenceLengths] ? where((site[SequenceLengths] > 0).unsqueeze(1), state, state.number(0)) : state)
              .unsqueeze(0));
    return results;
  }

private:
  struct Activation {
    std::string name;
    ArrayRef<double> alphas, betas;
  };

  Term own(Operand operand) const { return site[operand].pick(0, direction); }

  Term activated(size_t index, const Term &x) const {
    Activation activation = activations[index];
    return activate(x, activation.name, activation.alphas, activation.betas);
  }

  Term gate(size_t index, const Term &x) const {
    const double limit = site.number("clip", 0);
    return activated(index, site.node.attribute("clip") ? x.clip(-limit, limit) : x);
  }

  Terms step(const Term &input, ArrayRef<Term> states, const Term &bias) const {
    const Term carried = plusOptional(op("MatMul", {states[0], recurrence}), bias);
    if (site.is("RNN"))
      return {gate(0, input + carried)};
    return site.is("GRU") ? Terms{gruStep(input, carried, states[0], bias)} : lstmStep(input + carried, states[1]);
  }

  /// The gates are update, reset and candidate.
  Term gruStep(const Term &input, const Term &carried, const Term &state, const Term &bias) const {
    const Term sum = input + carried, update = gate(0, sum.part(1, 0, 3)), reset = gate(0, sum.part(1, 1, 3));
    const Term recalled = site.flag("linear_before_reset")
                              ? reset * carried.part(1, 2, 3)
                              : plusOptional(op("MatMul", {reset * state, recurrence.part(1, 2, 3)}),
                                             bias ? bias.part(0, 2, 3) : bias);
    return (1 - update) * gate(1, input.part(1, 2, 3) + recalled) + update * state;
  }

  /// The gates are input, output, forget and candidate.
  Terms lstmStep(const Term &sum, const Term &cell) const {
    auto peeping = [&](int64_t index, const Term &seen) {
      return gate(0, plusOptional(sum.part(1, index, 4),
                                  site[Peepholes] ? own(Peepholes).part(0, index, 3) * seen : Term()));
    };
    const Term admit = peeping(0, cell), keep = site.flag("input_forget") ? 1 - admit : peeping(2, cell);
    const Term next = keep * cell + admit * gate(1, sum.part(1, 3, 4));
    return {peeping(1, next) * activated(2, next), next};
  }

  const Site &site;
  int64_t direction;
  Term recurrence;
  SmallVector<Activation, 3> activations;
};

Terms unrollCell(const Site &site) {
  require(!site.flag("layout"));
  const std::vector<double> allAlphas = site.list("activation_alpha"), allBetas = site.list("activation_beta");
  ArrayRef<double> alphas = allAlphas, betas = allBetas;
  SmallVector<Terms> directions;
  for (const int64_t direction : allAxes(isBidirectional(site) ? 2 : 1))
    directions.push_back(Cell(site, direction, alphas, betas).run());
  return joinDirections(directions);
}

} // namespace

Lowerings recurrentLowerings() {
  return {
      lowering("time-first", "Take the layout with the batch first off a recurrent cell", "RNN GRU LSTM",
               timeFirst),
      lowering("plain-ports", "Give a recurrent cell all its results and initial states", "RNN GRU LSTM",
               plainPorts),
      lowering("forward-only", "Run each direction of a recurrent cell forwards", "RNN GRU LSTM", forwardOnly),
      lowering("unroll-cell", "A recurrent cell of a static number of steps -> MatMul and activations",
               "RNN GRU LSTM", unrollCell),
  };
}

} // namespace onnxopt::lowerings
