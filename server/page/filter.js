// The filter box, which completes names and values, and the conditions and options that stand below it.
import { byId, chip, control, fill, html, on } from "./dom.js";
import { gist, KEYWORDS, quoteName, quoteText, textSearch } from "./expressions.js";
import { brief, number, visible } from "./format.js";
import { quoteWord } from "./shell.js";
import { go, view } from "./view.js";

/** @typedef {{text: string, hint: string, from: number}} Completion of the text between `from` and the caret */

const MAX_COMPLETIONS = 8;
const MAX_KNOWN_VALUES = 50;
const MAX_CHIPS = 12;
const BUILT_IN = ["_text", "_time", "_file", "_layout"];

const box = control("filter");
/** The fields of all the views so far, since a narrow view has few. @type {Map<string, string[]>} */
const known = new Map(BUILT_IN.map((name) => [name, []]));
/** @type {Completion[]} */
let offered = [];
let active = -1;
let shownFilter = "";

/** @param {Facet[]} facets */
export function learnFields(facets) {
    for (const { field, values } of facets) {
        const typable = values?.flatMap(({ value }) => (value && visible(value) === value ? [value] : [])) ?? [];
        known.set(field, [...new Set([...typable, ...(known.get(field) ?? [])])].slice(0, MAX_KNOWN_VALUES));
    }
}

/** @param {string} before the text up to the caret @returns {Completion[] | null} */
function valueCompletions(before) {
    const [, name, typed] = /([\w.@]+|`[^`]+`)\s*(?:!=|==?)\s*("[^"]*|[\w./-]*)$/.exec(before) ?? [];
    const values = name ? known.get(name.replaceAll("`", "")) : undefined;
    if (!values) return null;
    return values
        .filter((value) => value.startsWith(typed.replace(/^"/, "")))
        .map((value) => ({ text: quoteText(value), hint: "value", from: before.length - typed.length }));
}

/** @param {string} before @returns {Completion[]} */
function nameCompletions(before) {
    const isInText = /["']/.test(before.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`/g, ""));
    const typed = /`?[\w.@-]*$/.exec(before)?.[0] ?? "";
    if (isInText || (!typed && before)) return [];
    const [from, start] = [before.length - typed.length, typed.replace("`", "").toLowerCase()];
    const names = [...known.keys()].filter((name) => name.toLowerCase().includes(start) && visible(name) === name);
    names.sort((a, b) => a.toLowerCase().indexOf(start) - b.toLowerCase().indexOf(start));
    const keywords = KEYWORDS.filter((word) => start && word.startsWith(start));
    const fields = names.map((name) => ({ text: `${quoteName(name)} `, hint: "field", from }));
    return [...fields, ...keywords.map((word) => ({ text: `${word} `, hint: "keyword", from }))];
}

/** @param {Completion[]} completions */
function offer(completions, index = -1) {
    [offered, active] = [completions.slice(0, MAX_COMPLETIONS), index];
    const items = offered.map((completion, at) => {
        const parts = [html("code", {}, brief(completion.text)), html("small", {}, completion.hint)];
        const attributes = { id: `completion-${at}`, role: "option", "aria-selected": String(at === active) };
        return html("li", { ...attributes, click: () => accept(completion) }, ...parts);
    });
    fill(byId("completions"), ...items);
    byId("completions").hidden = !items.length;
    box.setAttribute("aria-expanded", String(items.length > 0));
    box.setAttribute("aria-activedescendant", items[active]?.id ?? "");
}

function complete() {
    const before = box.value.slice(0, box.selectionStart ?? undefined);
    offer(valueCompletions(before) ?? nameCompletions(before));
}

/** @param {Completion} completion */
function accept({ text, from }) {
    box.setRangeText(text, from, box.selectionStart ?? from, "end");
    offer([]);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isTab = event.key === "Tab" && !event.shiftKey && box.value !== "";
    const chosen = isTab ? offered[Math.max(active, 0)] : event.key === "Enter" && offered[active];
    if (chosen) accept(chosen);
    else if (step && !offered.length) complete();
    else if (step) offer(offered, (Math.max(active, step < 0 ? 0 : -1) + step + offered.length) % offered.length);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
}

/** Words with no sign of an expression are a search, as in any other search box. @param {string} text */
function asCondition(text) {
    const hasOperator = /[=<>~()"`]|\sis (not )?null\b|\s(like|in) '|\sbetween\s.*\sand\s/i.test(text);
    return !text || hasOperator ? text : textSearch(text);
}

export function showFilter() {
    // What is being typed outlasts a change of anything else.
    if (view.filter !== shownFilter) box.value = shownFilter = view.filter;
    box.removeAttribute("aria-invalid");
    const conditions = view.and.map((text, at) =>
        chip(brief(gist(text)), () => go({ and: view.and.toSpliced(at, 1) })));
    const options = view.option.slice(0, MAX_CHIPS).map((word, at) =>
        chip(brief(quoteWord(word)), () => go({ option: view.option.toSpliced(at, 1) }), "chip option"));
    const rest = view.option.length - MAX_CHIPS;
    fill(byId("chips"), ...conditions, ...options, rest > 0 && html("li", "faint", `${number(rest)} more in Options`));
}

box.addEventListener("input", complete);
box.addEventListener("keydown", onKey);
// A press would otherwise take the focus from the box.
on("completions", "mousedown", (event) => event.preventDefault());
box.addEventListener("blur", () => offer([]));
on("filter-form", "submit", () => {
    offer([]);
    box.value = asCondition(box.value.trim());
    go({ filter: box.value });
});
