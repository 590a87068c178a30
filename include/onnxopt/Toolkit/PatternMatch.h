// Matchers in the manner of LLVM's PatternMatch. They describe a tree of nodes, and bind its parts to variables:
//
//   Value *x;
//   double alpha;
//   if (matches(mul, m_Mul(m_Value(x), m_OneUse(m_Op("Sigmoid", m_Mul(m_Deferred(x), m_Scalar(alpha)))))))
//
// Where the operator table says that two operands commute, both orders are tried, at every level. A node that is
// kept, or that does not fit its schema, matches no operator. After a failed match the variables hold nothing of
// use.
#pragma once

#include "onnxopt/Toolkit/Match.h"

namespace onnxopt::matchers {

/// The rest of a match. A matcher calls it once for each way in which it matches, until it returns true.
using Rest = function_ref<bool()>;

/// A matcher is a function of a value, which is null for an omitted operand, and of the rest of the match.
template <typename M>
concept Matcher = std::is_invocable_r_v<bool, const M &, Value *, Rest>;

template <Matcher M> bool matches(Value *value, const M &matcher) {
  return matcher(value, [] { return true; });
}
/// Matches the node's first result.
template <Matcher M> bool matches(const Node &node, const M &matcher) { return matches(node.result(), matcher); }

namespace detail {

/// Tells the trace that a value is not what is `expected`. Returns false.
bool mismatch(const Value *value, const Twine &expected);
/// Whether the value is what `m_Number` matches.
bool isNumber(const Value *value, double number);

} // namespace detail

/// A value for which `test` holds. The trace says what was `expected` where it does not.
template <typename Test> auto m_Where(Test test, const char *expected = "what m_Where asks for") {
  return [test, expected](Value *value, Rest rest) {
    return value && test(value) ? rest() : detail::mismatch(value, expected);
  };
}

/// Anything, even an omitted operand.
inline auto m_Any() {
  return [](Value *, Rest rest) { return rest(); };
}

/// Any value, which is bound.
inline auto m_Value(Value *&bound) {
  return [&bound](Value *value, Rest rest) {
    bound = value;
    return value && rest();
  };
}

/// A value that `matcher` matches, which is bound.
template <Matcher M> auto m_Value(Value *&bound, M matcher) {
  return [&bound, matcher](Value *value, Rest rest) {
    bound = value;
    return value && matcher(value, rest);
  };
}

/// Just this value.
inline auto m_Specific(const Value *wanted) {
  return m_Where([wanted](const Value *value) { return value == wanted; }, "the value of m_Specific");
}

/// The value that an earlier part of the same pattern has bound.
inline auto m_Deferred(Value *const &bound) {
  return m_Where([&bound](const Value *value) { return value == bound; }, "the value that was bound before");
}

/// A constant, which is bound.
inline auto m_Constant(Tensor &bound) {
  return m_Where(
      [&bound](const Value *value) {
        bound = constantOf(value);
        return static_cast<bool>(bound);
      },
      "a constant");
}

/// A constant of one element, of any rank. Its number is bound.
inline auto m_Scalar(double &bound) {
  return m_Where(
      [&bound](const Value *value) {
        const std::optional<double> number = scalarOf(value);
        bound = number.value_or(0);
        return number.has_value();
      },
      "a constant of one element");
}

/// A constant of one element that is `number`, as far as its type and the digits that exporters write allow.
inline auto m_Number(double number) {
  return [number](Value *value, Rest rest) { return detail::isNumber(value, number) && rest(); };
}

/// What `matcher` matches, if nothing else reads it.
template <Matcher M> auto m_OneUse(M matcher) {
  return [matcher](Value *value, Rest rest) {
    return value && value->hasOneUse() ? matcher(value, rest) : detail::mismatch(value, "a value with one use");
  };
}

/// What the first of the matchers that leads to a match matches.
template <Matcher... Ms> auto m_AnyOf(Ms... alternatives) {
  return [alternatives...](Value *value, Rest rest) { return (alternatives(value, rest) || ...); };
}

/// The result of a node that `matcher` matches. The node is bound.
template <Matcher M> auto m_Node(Node *&bound, M matcher) {
  return [&bound, matcher](Value *value, Rest rest) {
    bound = value ? value->producer() : nullptr;
    return bound && matcher(value, rest);
  };
}

/// The result of a node that the view matches, such as `ops::Clip`, and whose first operand `data` matches.
template <typename View, Matcher M> auto m_View(std::optional<View> &bound, M data) {
  return [&bound, data](Value *value, Rest rest) {
    bound = producerOf<View>(value);
    return bound ? data(bound->data(), rest) : detail::mismatch(value, "the result of what m_View asks for");
  };
}

namespace detail {

/// The node of which `value` is the first result, if it is of that operator and has at most `count` operands.
Node *producerWithOperands(const Value *value, StringRef qualifiedOpType, size_t count);

inline bool matchOperands(const Node &, size_t, Rest rest) { return rest(); }

template <typename First, typename... Others>
bool matchOperands(const Node &node, size_t index, Rest rest, const First &first, const Others &...others) {
  return first(node.operand(index), [&] { return matchOperands(node, index + 1, rest, others...); });
}

template <typename First, typename Second>
bool matchSwapped(const Node &node, Rest rest, const First &first, const Second &second) {
  return ops::commutes(node) && first(node.operand(1), [&] { return second(node.operand(0), rest); });
}

} // namespace detail

/// The first result of a node of that operator, such as "Relu" or "com.acme.Swish", with no operands but these.
template <Matcher... Ms> auto m_Op(StringRef qualifiedOpType, Ms... operands) {
  return [qualifiedOpType, operands...](Value *value, Rest rest) {
    const Node *node = detail::producerWithOperands(value, qualifiedOpType, sizeof...(Ms));
    if (!node)
      return false;
    if (detail::matchOperands(*node, 0, rest, operands...))
      return true;
    if constexpr (sizeof...(Ms) == 2)
      return detail::matchSwapped(*node, rest, operands...);
    return false;
  };
}

template <Matcher A, Matcher B> auto m_Add(A a, B b) { return m_Op("Add", a, b); }
template <Matcher A, Matcher B> auto m_Sub(A a, B b) { return m_Op("Sub", a, b); }
template <Matcher A, Matcher B> auto m_Mul(A a, B b) { return m_Op("Mul", a, b); }
template <Matcher A, Matcher B> auto m_Div(A a, B b) { return m_Op("Div", a, b); }

} // namespace onnxopt::matchers
