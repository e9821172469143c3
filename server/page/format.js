// Numbers, sizes and the text of logs, in a form that people can read.
import { info, isWithin } from "./view.js";

// Control characters, and those that are invisible or reorder a line.
const UNSEEN = /[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu;
/** @type {Record<string, string>} */
const NAMED_ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const DECIMAL = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const SMALL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
export const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @param {number} value */
export function number(value) {
    return (Math.abs(value) < 1 ? SMALL : DECIMAL).format(value);
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
    return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
    const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10), SIZE_UNITS.length - 1);
    const scaled = bytes / 1024 ** power;
    return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${SIZE_UNITS[power]}`;
}

/** Never rounds a part to nothing or to the whole. @param {number} part @param {number} whole */
export function percent(part, whole) {
    if (part === 0 || part === whole) return part ? "100%" : "0%";
    const share = (100 * part) / whole;
    return share < 0.1 ? "<0.1%" : share > 99.9 ? ">99.9%" : `${share.toFixed(1)}%`;
}

/** @param {string} name of a field or a measure @param {Figure | undefined} value */
export function figure(name, value) {
    if (typeof value !== "number") return brief([value ?? "–"].flat().join(", "));
    const isSize = /(^|[^a-z])bytes(_sent|_received)?$/i.test(name) && !name.startsWith("distinct:");
    return isSize ? size(value) : number(value);
}

/** @param {string} character */
function escaped(character) {
    const hex = character.charCodeAt(0).toString(16);
    return NAMED_ESCAPES[character] ?? (hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`);
}

/** @param {string} text */
export function visible(text) {
    return text.replace(UNSEEN, escaped);
}

/** As `visible`, but cut if it is long. @param {string} text @param {(found: string) => string} escape */
export function brief(text, limit = 300, escape = escaped) {
    return text.slice(0, limit).replace(UNSEEN, escape) + (text.length > limit ? "…" : "");
}

/** As `brief`, but tabs and line ends stay. @param {string} text @param {number} limit */
export function briefLines(text, limit) {
    return brief(text.replaceAll("\r\n", "\n"), limit, (found) => ("\n\t".includes(found) ? found : escaped(found)));
}

/** @param {string} hex @param {RegExp} plain matches the characters that need no `\xNN` */
export function spellBytes(hex, plain) {
    return hex.replace(/../g, (pair) => {
        const character = String.fromCharCode(parseInt(pair, 16));
        return plain.test(character) ? character : `\\x${pair}`;
    });
}

/** The served directory is the same for all its files, and would push their names out of sight. @param {string} path */
function shortPath(path) {
    const root = info.paths.find((served) => path !== served && isWithin(path, served)) ?? "";
    const kept = root && info.paths.length > 1 ? `${baseName(root)}/` : "";
    return root ? kept + path.slice(root.length).replace(/^\//, "") : path;
}

/** @param {string} field @param {Value} value */
export function valueLabel(field, { value, value_hex }) {
    if (!value) return value === null ? "(none)" : "(empty)";
    const text = value_hex ? spellBytes(value_hex, /[ -~]/) : value;
    return brief(field === "_file" ? shortPath(text) : text);
}

/** @param {Source} source */
export function sourceLabel({ server, path, member }) {
    return visible([server !== path && server, shortPath(path), member].filter(Boolean).join(":"));
}

export const baseName = (/** @type {string} */ path) => path.split("/").findLast(Boolean) ?? path;
