// One event in a list, which opens to its fields and its neighbours.
import { faint, fill, html } from "./dom.js";
import { valueButtons } from "./facets.js";
import { baseName, brief, briefLines, plural, sourceLabel, visible } from "./format.js";
import { resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count } from "./progress.js";
import { eventWords } from "./queries.js";

const MAX_PREVIEW = 600;
const MAX_TEXT = 16000;
const MAX_FIELDS = 200;

/** @param {Facet[]} facets of the one event */
function fieldTable(facets) {
    const rows = facets.slice(0, MAX_FIELDS).flatMap(({ field, values }) => {
        if (!values?.length) return [];
        const value = html("dd", "value", ...valueButtons(field, values[0]));
        return [html("div", {}, html("dt", {}, brief(field)), value)];
    });
    const rest = facets.length - MAX_FIELDS;
    return html("div", {}, html("dl", "pairs", ...rows), rest > 0 && faint(`${plural(rest, "more field")} not shown`));
}

/** @param {Neighbour} event @param {boolean} isItself */
function contextLine({ line, text }, isItself) {
    const content = html("pre", {}, briefLines(text, isItself ? MAX_TEXT : MAX_PREVIEW));
    return html("li", { "aria-current": isItself && "true" }, html("small", {}, String(line ?? "")), content);
}

/** @param {Example} event @param {Overview} overview @param {HTMLElement} content @param {AbortSignal} signal */
async function showDetail(event, overview, content, signal) {
    const result = await count(eventWords(overview.view, event), signal);
    const found = result.examples?.[0];
    // --show cuts a long text, and a tail may have sent only the first lines.
    const isSame = found && (found.text.startsWith(event.text) || event.text.startsWith(found.text.slice(0, -1)));
    const lines = isSame ? [...(found.before ?? []), { ...found, text: event.text }, ...(found.after ?? [])] : [event];
    const [incomplete] = resultNotices(result, isSame ? overview.result : undefined);
    fill(
        content,
        incomplete || (!isSame && faint("The file has changed since this event was read.")),
        isSame && fieldTable(result.facets ?? []),
        html("h3", {}, "In ", html("code", {}, sourceLabel(event))),
        html("ol", "context", ...lines.map((line) => contextLine(line, line.offset === event.offset))),
    );
}

/** The server gives times in the view's zone. @param {Example} event */
function timeLabel({ time }) {
    if (!time) return null;
    const [, date, clock, fraction] = /^(.*)T([\d:]+)(\.\d{1,3})?/.exec(time) ?? [];
    return html("time", { title: time }, html("span", {}, `${date} `), clock, fraction?.padEnd(4, "0"));
}

/** @param {Example} event @param {Overview} overview */
export function eventItem(event, overview) {
    const source = html("small", { title: sourceLabel(event) }, visible(baseName(event.member ?? event.path)));
    const parts = [html("span", "level", event.level), html("span", "line", briefLines(event.text, MAX_PREVIEW))];
    const summary = html("summary", {}, timeLabel(event), ...parts, overview.extent.files > 1 && source);
    const details = html("details", { class: "event", "data-level": event.level ?? undefined }, summary);
    summary.addEventListener("click", () => {
        const panel = new Panel(html("div", "detail"), html("div"));
        details.append(panel.notices, panel.content);
        panel.load(null, overview.signal, (signal) => showDetail(event, overview, panel.content, signal));
    }, { once: true });
    return details;
}

/** Lets the arrow keys move through a list of events. @param {KeyboardEvent} event */
export function onEventKey(event) {
    const item = document.querySelector(".event:has(> summary:focus)");
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("summary")?.focus();
}
