// The dialog that edits the query options that have no control of their own.
import { control, dialog, on } from "./dom.js";
import { quoteWord, splitWords } from "./shell.js";
import { go, view, withOptions } from "./view.js";

const text = control("options-text");

/** Makes one word of each option and its value, which can then be removed as one. @param {string[]} words */
function attachValues(words) {
    /** @type {string[]} */
    const options = [];
    for (const word of words) {
        const last = options.at(-1) ?? "";
        if (word.startsWith("-") || !/^(--[^=]+|-[a-z]+)$/i.test(last)) options.push(word);
        else options[options.length - 1] += last.startsWith("--") ? `=${word}` : word;
    }
    return options;
}

function apply() {
    const words = splitWords(text.value);
    const options = attachValues(words ?? []);
    const stray = options.find((word) => !/^--?[^-]/.test(word));
    if (!words) text.setCustomValidity("A quote is not closed.");
    else if (stray !== undefined) text.setCustomValidity(`“${stray}” belongs to no option.`);
    if (!text.reportValidity()) return;
    dialog("options").close();
    go(withOptions({ ...view, option: [] }, options));
}

on("open-options", "click", () => {
    text.value = view.option.map(quoteWord).join("\n");
    text.setCustomValidity("");
    dialog("options").showModal();
});
text.addEventListener("input", () => text.setCustomValidity(""));
on("options-form", "submit", apply);
