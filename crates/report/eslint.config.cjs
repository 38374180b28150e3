// For `scripts/lint-page`.

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-duplicate-imports": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Names stay text." }))],
      "no-shadow": "error",
      // tsc knows the globals of each environment, and checks them.
      "no-undef": "off",
      "prefer-const": "error",
    },
  },
];
