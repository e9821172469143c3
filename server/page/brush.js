// Pointing at the histogram's bars and selecting some, with a mouse, a finger or the keyboard.
import { byId, fill, html, on } from "./dom.js";
import { number } from "./format.js";
import { spanAt } from "./histogram.js";
import { instantAt, plot, xOf } from "./plot.js";
import { explain, goToWindow, view } from "./view.js";

const area = byId("plot");
/** @type {Histogram | null} */
let histogram = null;
/** The instants at which it was begun and at which it ends. @type {{anchor: number, head: number} | null} */
let selection = null;

/** @param {Histogram} of @returns {Span | null} */
function selectedSpan(of) {
    if (!selection) return null;
    const { anchor, head } = selection;
    return { from: spanAt(of, Math.min(anchor, head)).from, until: spanAt(of, Math.max(anchor, head)).until };
}

/** @param {string} id @param {Span | null} span */
function shade(id, span) {
    byId(id).hidden = !span;
    if (!histogram || !span) return;
    byId(id).style.setProperty("--left", `${xOf(histogram, area.clientWidth, span.from)}px`);
    byId(id).style.setProperty("--right", `${xOf(histogram, area.clientWidth, span.until)}px`);
}

/** @param {number | null} instant */
function pointAt(instant) {
    const span = histogram && instant !== null ? spanAt(histogram, instant) : null;
    shade("pointed", span);
    shade("tooltip", span);
    if (!histogram || !span) return;
    const rows = histogram.series.toReversed().map((series) => {
        const events = series.bars.get(span.start);
        const label = html("span", { class: "swatch", "--color": series.color }, series.label);
        return events !== undefined && html("div", {}, label, " ", html("b", {}, number(events)));
    });
    const title = histogram.clock.rangeLabel(span.from, span.until) + (span.isPartial ? " (partial)" : "");
    fill(byId("tooltip"), html("p", {}, title), ...(rows.some(Boolean) ? rows : ["No events"]));
    byId("tooltip").classList.toggle("leftward", span.from + span.until > histogram.from + histogram.until);
}

/** @param {{anchor: number, head: number} | null} next */
function select(next) {
    selection = next;
    const span = histogram && selectedSpan(histogram);
    shade("selected", span);
    byId("selection").hidden = !span;
    byId("chart-hint").hidden = Boolean(span);
    if (histogram && span) byId("selection-label").textContent = histogram.clock.rangeLabel(span.from, span.until);
}

/** @param {(since: string, until: string) => void} act */
function useSelection(act) {
    const span = histogram && selectedSpan(histogram);
    if (!histogram || !span) return;
    area.focus({ preventScroll: true });
    select(null);
    pointAt(null);
    act(histogram.clock.stamp(span.from), histogram.clock.stamp(span.until));
}

const zoomIn = () => useSelection(goToWindow);
const explainSpan = () => useSelection((since, until) => explain(`_time >= "${since}" and _time < "${until}"`));

function zoomOut() {
    if (!histogram || !(view.since || view.until)) return;
    const { clock, period, from, until } = histogram;
    const half = (until - from) / 2;
    goToWindow(clock.stamp(clock.start(period, from - half)), clock.stamp(clock.start(period, until + half - 1, 1)));
}

/** Marks the time that the explanation is about. */
export function shadeExplained() {
    const condition = view.tab === "explain" ? view.explain : "";
    const [, from, until] = /^_time >= "(.+)" and _time < "(.+)"$/.exec(condition) ?? [];
    const span = { from: Date.parse(from), until: Date.parse(until) };
    shade("explained", span.from < span.until ? span : null);
}

function draw() {
    fill(byId("drawing"), histogram && area.clientWidth > 0 && plot(histogram, area.clientWidth, area.clientHeight));
    select(selection);
    pointAt(null);
    shadeExplained();
}

/** @param {Histogram | null} next */
export function showPlot(next) {
    [histogram, selection] = [next, null];
    draw();
}

/** @param {Histogram} of @param {string} key @returns {number | undefined} the instant to which the key moves */
function movedHead(of, key) {
    const span = selection && spanAt(of, selection.head);
    const [before, after] = span ? [span.from - 1, span.until] : [of.until, of.from];
    return { Home: of.from, End: of.until, ArrowLeft: before, ArrowRight: after }[key];
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    if (!histogram || event.ctrlKey || event.metaKey || event.altKey) return;
    const command = { Enter: zoomIn, "+": zoomIn, "-": zoomOut, e: explainSpan, Escape: () => select(null) }[event.key];
    const head = movedHead(histogram, event.key);
    if (head === undefined && !command) return;
    event.preventDefault();
    pointAt(head ?? null);
    if (head === undefined) command?.();
    else select({ anchor: event.shiftKey && selection ? selection.anchor : head, head });
}

/** @param {PointerEvent} event */
function onPointer(event) {
    if (!histogram) return;
    const head = instantAt(histogram, area.clientWidth, event.clientX - area.getBoundingClientRect().left);
    if (event.type === "pointerdown" && event.button === 0) {
        area.setPointerCapture(event.pointerId);
        select({ anchor: head, head });
    } else if (selection && area.hasPointerCapture(event.pointerId)) select({ anchor: selection.anchor, head });
    // The tooltip would hide the bars that are being selected.
    const anchor = selection && event.buttons ? selection.anchor : head;
    pointAt(spanAt(histogram, anchor).from === spanAt(histogram, head).from ? head : null);
}

area.addEventListener("pointerdown", onPointer);
area.addEventListener("pointermove", onPointer);
// A finger leaves as soon as it is lifted, before the tooltip could be read.
area.addEventListener("pointerleave", (event) => event.pointerType === "touch" || pointAt(null));
area.addEventListener("pointercancel", () => select(null));
area.addEventListener("blur", () => pointAt(null));
area.addEventListener("dblclick", zoomIn);
area.addEventListener("keydown", onKey);
on("zoom-in", "click", zoomIn);
on("zoom-out", "click", zoomOut);
on("explain-selection", "click", explainSpan);
new ResizeObserver(draw).observe(area);
