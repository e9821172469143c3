// Writes names and values in the language of --filter, so that a condition chooses just what was clicked.
import { spellBytes, visible } from "./format.js";

export const KEYWORDS = ["and", "or", "not", "in", "like", "between", "is", "null", "true", "false"];

/** @param {string} text */
export function quoteText(text, quote = '"') {
    return quote + text.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;
}

/** @param {string} name */
export function quoteName(name) {
    const isPlain = /^@?[a-z_]\w*(\.[a-z_]\w*)*$/i.test(name) && !KEYWORDS.includes(name.toLowerCase());
    return isPlain ? name : quoteText(name, "`");
}

/** @param {string} text */
export function hexOf(text) {
    return Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The value of one of a group's keys. @param {Group} group @param {number} index @returns {Value} */
export function keyOf({ key, key_hex }, index) {
    const value = key[index] ?? null;
    return { value, value_hex: value?.includes("\ufffd") ? key_hex?.[index] : undefined };
}

/** @param {Value} value */
function isList({ value }) {
    return /^\[|^[\d.-]+(, ?| : )[\d.-]/.test(value ?? "");
}

/** Whether `=` could take it for a range of addresses, or for another spelling of one. @param {Value} value */
function isLooseAddress({ value }) {
    return /^[\d.]+\/\d+$|^[\da-f:]*::[\da-f:./]*$|^([\da-f]+:){6}[\da-f:./]+$/i.test(value ?? "");
}

/**
 * The operator that holds for the value alone, its negation, and their right side.
 * @param {string} text @param {string | null | undefined} hex @param {Value[]} others
 */
function comparison(text, hex, others) {
    if (hex || visible(text) !== text) return ["~", "!~", `"\\A${spellBytes(hex ?? hexOf(text), /[\w /:=-]/)}\\z"`];
    if (others.some(isLooseAddress)) return ["like", "not like", quoteText(text.replace(/[%_\\]/g, "\\$&"))];
    return ["=", "!=", quoteText(text)];
}

/**
 * The conditions that hold for the events with this value, and for all the other events.
 * @param {string} field @param {Value} value
 * @param {Value[]} siblings the field's other known values, which show whether plain `=` would choose too much
 */
export function conditions(field, value, siblings = []) {
    const name = quoteName(field);
    if (value.value === null) return { is: `${name} is null`, isNot: `${name} is not null` };
    const [sign, negation, operand] = comparison(value.value, value.value_hex, [value, ...siblings]);
    const is = `${name} ${sign} ${operand}`;
    const mayBeMember = !value.value_hex && !isList(value) && siblings.some(isList);
    if (!mayBeMember) return { is, isNot: `${name} ${negation} ${operand}` };
    // A comparison also holds for a list with such a member, and that list is longer.
    const whole = `${is} and length(${name}) = ${[...value.value].length}`;
    return { is: whole, isNot: `not (${whole})` };
}

/** A condition that finds the words anywhere in an event, in any letter case. @param {string} words */
export function textSearch(words) {
    return `_text ~ ${quoteText(`(?i)${words.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}`)}`;
}
