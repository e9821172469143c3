// Writes names and values in the language of --filter, so that a condition chooses just what was clicked.
import { spellBytes, visible } from "./format.js";

export const KEYWORDS = ["and", "or", "not", "in", "like", "between", "is", "null", "true", "false"];
/** The fields that say where an event is. --facets does not list them. */
export const PLACES = ["_file", "_server"];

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

/** Whether `=` could take it for a range of addresses, or for another spelling of one. @param {Value} value */
function isLooseAddress({ value }) {
    return /^[\d.]+\/\d+$|^\[?[\da-f]*(:[\da-f]*){2}/i.test(value ?? "");
}

/** Whether `=` with another text could hold for it, as for a list with that member. @param {Value} value */
function isLoose(value) {
    return isLooseAddress(value) || /^\[|^[\d.-]+(, ?| ?: ?)[\d.-]/.test(value.value ?? "");
}

/** The operator that holds for the value, its negation, and their right side. @param {Value} value */
function comparison({ value, value_hex: hex }) {
    const text = value ?? "";
    if (hex || visible(text) !== text) return ["~", "!~", `"\\A${spellBytes(hex ?? hexOf(text), /[\w /:=-]/)}\\z"`];
    if (isLooseAddress({ value })) return ["like", "not like", quoteText(text.replace(/[%_\\]/g, "\\$&"))];
    return ["=", "!=", quoteText(text)];
}

/**
 * The conditions that hold for the events with this value, and for all the other events.
 * @param {string} field @param {Value} value
 * @param {Facet[]} [facets] show whether a comparison alone is enough, if they have every value of the field
 */
export function conditions(field, value, facets) {
    const name = quoteName(field);
    if (value.value === null) return { is: `${name} is null`, isNot: `${name} is not null` };
    const [sign, negation, operand] = comparison(value);
    const is = `${name} ${sign} ${operand}`;
    const { values, distinct } = facets?.find((facet) => facet.field === field) ?? {};
    const isEnough = PLACES.includes(field) || (values && values.length === distinct && !values.some(isLoose));
    if (isEnough || value.value_hex) return { is, isNot: `${name} ${negation} ${operand}` };
    // A comparison also holds for a list with such a member, and for an address in IPv6's form. Both are longer.
    const whole = `${is} and length(${name}) = ${[...value.value].length}`;
    return { is: whole, isNot: `not (${whole})` };
}

/** A condition of `conditions` without its test of the length, which would only puzzle. @param {string} condition */
export function gist(condition) {
    return condition.replace(/^((?:not \()?(.+?) (?:=|~|like) ".*") and length\(\2\) = \d+(\)?)$/s, "$1$3");
}

/** A condition that finds the words anywhere in an event, in any letter case. @param {string} words */
export function textSearch(words) {
    return `_text ~ ${quoteText(`(?i)${words.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}`)}`;
}
