// Words as a POSIX shell quotes and splits them.
import { visible } from "./format.js";

/** An option's name stays outside the quotes, where it is easier to read. @param {string} word */
export function quoteWord(word) {
    const name = /^--[a-z0-9-]+=/.exec(word)?.[0] ?? "";
    const rest = word.slice(name.length);
    return /^[\w@%+:,./-]+$/.test(rest) ? word : `${name}'${rest.replaceAll("'", "'\\''")}'`;
}

/** A terminal would act on a pasted control character, so printf makes it. @param {string} character */
function pasteable(character) {
    if (character === "\n" || visible(character) === character) return character;
    const bytes = Array.from(new TextEncoder().encode(character), (byte) => `\\${byte.toString(8)}`);
    return `'"$(printf '${bytes.join("")}')"'`;
}

/** @param {string[]} words */
export function commandLine(words) {
    return words.map(quoteWord).join(" ").replace(/[^ -~]/gu, pasteable);
}

/** @param {string} word */
function unquote(word) {
    return word.replace(
        /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs,
        (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\$`])/g, "$1"),
    );
}

/** Returns null if a quote is left open. @param {string} text */
export function splitWords(text) {
    const word = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+/gs;
    return text.replace(word, "").trim() ? null : (text.match(word) ?? []).map(unquote);
}
