const js = require("@eslint/js");
const globals = require("globals");

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

module.exports = [
    js.configs.recommended,
    {
        rules: {
            eqeqeq: "error",
            "max-len": ["error", 120],
            "no-eval": "error",
            "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property }))],
            "no-var": "error",
            "prefer-const": ["error", { destructuring: "all" }],
        },
    },
    { files: ["server/page/*.js"], languageOptions: { sourceType: "module", globals: globals.browser } },
    {
        // Some functions of the tests run in the page.
        files: ["tests/browser/*.js"],
        languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
    },
];
