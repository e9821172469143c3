// The table of groups. The server sorts it, so that the first rows are the first of all the groups.
import { button, byId, chip, control, fill, html, on, setChoices } from "./dom.js";
import { conditions, keyOf } from "./expressions.js";
import { brief, figure, number, percent, plural, valueLabel, visible } from "./format.js";
import { incompleteTag, resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count, countToFile } from "./progress.js";
import { groupsWords, keyName } from "./queries.js";
import { go, narrow, splitOption, view } from "./view.js";

const FEW_GROUPS = 100;
const MANY_GROUPS = 1000;
/** The measures that take an expression in place of a field. @type {Record<string, string | undefined>} */
const EXAMPLES = { "--measure=": "rate = count_if(status >= 500) / count()", "--having=": "events >= 100" };

const table = new Panel(byId("group-table"), byId("group-notices"));
const download = new Panel(byId("download"), byId("download-notices"));
/** @type {Overview} */
let overview;

/** With no key chosen, the table starts from the histogram's. @param {View} of @param {string} stack */
export function withKeys(of, stack) {
    return { ...of, by: of.by.length ? of.by : [stack || "_file"] };
}

function tableView() {
    return withKeys({ ...overview.view, by: view.by, measure: view.measure, sort: view.sort }, overview.plan.stack);
}

/** @param {string} name of a key or a measure @param {string} label @param {boolean} isMeasure */
function heading(name, label, isMeasure) {
    const sort = view.sort || "events";
    const order = sort === name ? "descending" : sort === `${name}:asc` ? "ascending" : undefined;
    const isAscending = order ? order === "descending" : !isMeasure;
    const click = () => go({ sort: isAscending ? `${name}:asc` : name });
    const sorter = button(brief(label), click, { "data-key": `sort ${name}` });
    return html("th", { scope: "col", class: isMeasure && "figure", "aria-sort": order }, sorter);
}

/** @param {Result} result @param {Counts} counts */
function figureCells({ measures, total }, counts) {
    const share = { class: "figure share", "--share": counts.events / total.events };
    const cells = measures.map((name) => {
        const exact = typeof counts[name] === "number" && String(counts[name]);
        return html("td", { class: "figure", title: exact }, figure(name, counts[name]));
    });
    return [...cells, html("td", share, percent(counts.events, total.events))];
}

/** @param {Result} result @param {string[]} keys */
function tableOf(result, keys) {
    const groups = result.groups ?? [];
    const rows = groups.map((group) => {
        const cells = keys.map((key, index) => {
            const label = valueLabel(key, keyOf(group, index));
            const keep = () => narrow(conditions(key, keyOf(group, index), overview.result.facets).is);
            return html("td", {}, button(label, keep, { class: "key", title: `Keep only ${label}` }));
        });
        return html("tr", {}, ...cells, ...figureCells(result, group.counts));
    });
    /** @param {Counts} counts @param {...Child} label */
    const sumRow = (counts, ...label) =>
        html("tr", {}, html("th", { scope: "row", colspan: keys.length }, ...label), ...figureCells(result, counts));
    const rest = (result.group_count ?? 0) - groups.length;
    const headings = [
        ...keys.map((key, index) => heading(keyName(key, index), key, false)),
        ...result.measures.map((name) => heading(name, name, true)),
        html("th", { scope: "col", class: "figure" }, "share"),
    ];
    const others = rest > 0 && result.other && sumRow(result.other, plural(rest, "other group"));
    const foot = html("tfoot", {}, others, sumRow(result.total, "Total", incompleteTag(result)));
    return html("table", {}, html("thead", {}, html("tr", {}, ...headings)), html("tbody", {}, ...rows), foot);
}

/** @param {number} top */
function load(top) {
    const asked = tableView();
    const words = groupsWords(asked, overview.plan, `--top=${top}`);
    table.load(words, overview.signal, async (signal) => {
        const result = await count(words, signal, overview.extent);
        const hasMore = top < MANY_GROUPS && (result.group_count ?? 0) > top;
        fill(table.notices, ...resultNotices(result, overview.result));
        const more = button(`Show up to ${number(MANY_GROUPS)} groups`, () => load(MANY_GROUPS));
        fill(table.content, html("div", "scrolls", tableOf(result, asked.by)), hasMore && html("p", "end", more));
    });
}

function showMeasureForm() {
    const example = EXAMPLES[control("measure-kind").value];
    control("measure-field").hidden = Boolean(example);
    Object.assign(control("measure-text"), { hidden: !example, required: Boolean(example), placeholder: example });
}

function addMeasure() {
    const kind = control("measure-kind").value;
    const word = kind + control(EXAMPLES[kind] ? "measure-text" : "measure-field").value;
    control("measure-text").value = "";
    go({ measure: [...new Set([...view.measure, word])] });
}

/** @param {string} word */
function measureChip(word) {
    const { name, value } = splitOption(word);
    // The order may have been by this measure.
    const remove = () => go({ measure: view.measure.filter((other) => other !== word), sort: "" });
    return chip(visible(name === "measure" ? value : `${name} ${value}`), remove);
}

/** @param {AbortSignal} signal */
async function saveCsv(signal) {
    const file = await countToFile(groupsWords(tableView(), overview.plan, "--format=csv"), signal);
    const link = html("a", { href: URL.createObjectURL(file), download: "hayrake-groups.csv" });
    link.click();
    signal.addEventListener("abort", () => URL.revokeObjectURL(link.href));
}

/** @param {Overview} next */
export function showGroups(next) {
    overview = next;
    const { by } = tableView();
    const choices = overview.fields.toSorted().map((name) => [name, brief(name, 60)]);
    const numeric = overview.result.facets?.findLast((facet) => facet.min !== undefined)?.field;
    const chosen = control("measure-field").value;
    const unused = choices.filter(([name]) => !view.by.includes(name));
    setChoices("group-key", [["", view.by.length ? "and by…" : "another field…"], ...unused]);
    setChoices("measure-field", choices, overview.fields.includes(chosen) ? chosen : numeric);
    /** @param {string} key */
    const keyChip = (key) => chip(visible(key), () => go({ by: by.filter((other) => other !== key), sort: "" }));
    fill(byId("group-keys"), ...(view.by.length ? by.map(keyChip) : [chip(visible(by[0]), null)]));
    fill(byId("group-measures"), ...view.measure.map(measureChip));
    load(FEW_GROUPS);
}

export const stopGroups = () => table.clear();

on("group-key", "change", () => go({ by: [...view.by, control("group-key").value], sort: "" }));
on("measure-kind", "change", showMeasureForm);
on("measure-form", "submit", addMeasure);
on("download-csv", "click", () => download.load(performance.now(), overview.signal, saveCsv));
