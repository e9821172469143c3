// The list of fields, each of which opens to its commonest values.
import { colored } from "./colors.js";
import { button, byId, control, faint, fill, html, iconButton, keepFocus, on } from "./dom.js";
import { conditions, keyOf } from "./expressions.js";
import { brief, compact, figure, number, percent, plural, valueLabel } from "./format.js";
import { resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count } from "./progress.js";
import { valuesWords } from "./queries.js";
import { explain, narrow } from "./view.js";

const MAX_FIELDS = 100;
const OPEN_AT_FIRST = 5;
const FEW_VALUES = 5;
const MANY_VALUES = 100;
const LEADING = ["_level", "status", "_template", "_exception", "_route", "method", "client"];

/** The fields that the user has opened or closed, which stay so from view to view. @type {Map<string, boolean>} */
const opened = new Map();
/** @type {Overview} */
let overview;

/**
 * The buttons that include, exclude and explain a value.
 * @param {string} field @param {Value} value @param {...Node} figures shown after it
 */
export function valueButtons(field, value, ...figures) {
    const { is, isNot } = conditions(field, value, overview.result.facets);
    const label = valueLabel(field, value);
    const pair = `${brief(field)} = ${label}`;
    const text = html("bdi", { class: value.value ? "text" : "text absent" }, label);
    const attributes = { type: "button", class: "include", title: `Keep only ${pair}`, "data-key": is };
    const exclude = iconButton("exclude", `Exclude ${pair}`, () => narrow(isNot));
    const others = html("span", "value-actions", exclude, iconButton("explain", `Explain ${pair}`, () => explain(is)));
    return [html("button", { ...attributes, click: () => narrow(is) }, text, " ", ...figures), others];
}

/** @param {Facet} facet */
function rangeLine({ field, min, p50, p99, max, unit, distinct }) {
    // The range of a few codes, such as statuses, says nothing.
    if (min === undefined || (distinct ?? Infinity) <= 2 * FEW_VALUES) return null;
    const figures = Object.entries({ min, median: p50, p99, max }).map(([name, value]) =>
        html("div", {}, html("dt", {}, name), html("dd", {}, figure(field, value) + (unit ?? ""))),
    );
    return html("dl", "range", ...figures);
}

/** @param {string} field @param {CountedValue[]} values @param {number} limit @param {number} total */
function valueList(field, values, limit, total) {
    const meaningful = colored(field, values).filter(({ color }) => !color.includes("--plain"));
    const colors = new Map(meaningful.map(({ value, color }) => [value, color]));
    const items = values.slice(0, limit).map((value) => {
        const figures = [html("b", {}, number(value.events)), html("small", {}, percent(value.events, total))];
        const attributes = { class: "value", "--share": value.events / total, "--color": colors.get(value.value) };
        return html("li", attributes, ...valueButtons(field, value, ...figures));
    });
    return html("ul", {}, ...items);
}

/** @param {Facet} facet @param {Panel} panel @param {number} limit */
function showValues(facet, panel, limit, total = overview.result.total.events) {
    const { field, values, distinct } = facet;
    if (!values || (limit > values.length && values.length < (distinct ?? 0))) return loadValues(facet, panel, limit);
    const restoreFocus = keepFocus();
    const hidden = (distinct ?? 0) - limit;
    const more = limit < MANY_VALUES
        ? button("Show more", () => showValues(facet, panel, MANY_VALUES, total), { class: "link" })
        : faint(`${plural(hidden, "rarer value")} not shown`);
    fill(panel.content, rangeLine(facet), valueList(field, values, limit, total), hidden > 0 && more);
    restoreFocus();
}

/** @param {Facet} facet @param {Panel} panel @param {number} limit */
function loadValues(facet, panel, limit) {
    const { view, plan, extent, result: told } = overview;
    const words = valuesWords(view, plan, facet.field, MANY_VALUES);
    panel.load(words, overview.signal, async (signal) => {
        const result = await count(words, signal, extent);
        const values = (result.groups ?? []).map((group) => ({ ...keyOf(group, 0), events: group.counts.events }));
        fill(panel.notices, ...resultNotices(result, told));
        showValues({ ...facet, values, distinct: result.group_count ?? 0 }, panel, limit, result.total.events);
    });
}

/** @param {Facet} facet */
function hint({ field, distinct, values, events }) {
    if (distinct === null) return events ? "over 100K" : "";
    const isEverywhere = distinct === 1 && events === overview.result.total.events;
    return isEverywhere && values ? `= ${valueLabel(field, values[0])}` : compact(distinct);
}

/** @param {Facet} facet @param {boolean} isOpenAtFirst */
function fieldItem(facet, isOpenAtFirst) {
    const { field, distinct } = facet;
    const panel = new Panel(html("div"), html("div"));
    // A field that needs a scan of its own waits to be asked, in each view.
    const open = facet.values !== null && (opened.get(field) ?? isOpenAtFirst);
    const click = () => {
        opened.set(field, !details.open);
        if (!details.open && !panel.content.hasChildNodes()) showValues(facet, panel, FEW_VALUES);
    };
    const size = html("small", { title: distinct ? plural(distinct, "value") : undefined }, hint(facet));
    const summary = html("summary", { click }, html("bdi", {}, brief(field)), " ", size);
    const details = html("details", { class: "field", open }, summary, panel.notices, panel.content);
    if (open) showValues(facet, panel, FEW_VALUES);
    return details;
}

/** Whether the commonest values cover enough of the events to be worth a look. @param {Facet} facet */
function isTelling({ values, distinct, events = 0, field }) {
    const commonest = values?.[0]?.events ?? 0;
    return commonest > 0 && distinct !== 1 && (LEADING.includes(field) || commonest > Math.max(events / 10, 1));
}

/** @param {Overview} next */
export function showFacets(next) {
    overview = next;
    const known = new Map((overview.result.facets ?? []).map((facet) => [facet.field, facet]));
    const wanted = control("field-search").value.trim().toLowerCase();
    /** @param {Facet} facet */
    const rank = ({ field }) => (LEADING.includes(field) ? LEADING.indexOf(field) : LEADING.length);
    const facets = overview.fields
        .filter((field) => field.toLowerCase().includes(wanted) && overview.result.total.events > 0)
        .map((field) => known.get(field) ?? { field, distinct: null, values: null })
        .sort((a, b) => rank(a) - rank(b));
    // A ready-made field often only repeats another.
    const different = Map.groupBy(facets.filter(isTelling), ({ values }) => values?.map(({ events }) => events).join());
    const first = [...different.values()].map(([facet]) => facet).slice(0, OPEN_AT_FIRST);
    const rest = facets.length - MAX_FIELDS;
    fill(
        byId("field-list"),
        ...facets.slice(0, MAX_FIELDS).map((facet) => fieldItem(facet, first.includes(facet))),
        rest > 0 && faint(`Type a name to find the other ${plural(rest, "field")}.`),
        !facets.length && faint(wanted ? "No field has such a name." : "No events, so no fields."),
    );
}

on("field-search", "input", () => showFacets(overview));
// On a phone the fields lie above the events, and would push them far down.
byId("fields-fold").toggleAttribute("open", matchMedia("(min-width: 56rem)").matches);
