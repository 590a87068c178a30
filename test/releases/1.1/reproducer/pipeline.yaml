version: 1
passes:
  - {rewrite: {rules: [{name: wrong, match: "y = Neg(x)", replace: "y = Abs(x)"}]}}
