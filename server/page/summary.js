// The top of a result: how many events there are and when, and the histogram with its legend and controls.
import { showPlot } from "./brush.js";
import { Clock, clockLabel, lengthLabel, PERIODS } from "./clock.js";
import { byId, control, fill, html, on, setChoices } from "./dom.js";
import { conditions } from "./expressions.js";
import { brief, number, plural, visible } from "./format.js";
import { histogramOf } from "./histogram.js";
import { incompleteTag } from "./notices.js";
import { go, narrow, NO_STACK, zoneOf } from "./view.js";

const MAX_BARS = 800;

/** @param {Overview} overview @param {Histogram} histogram */
function legendItems({ plan, result }, { series }) {
    if (!plan.stack) return [];
    return series.map((one) => {
        const label = html("span", { class: "swatch", "--color": one.color }, one.label);
        const content = [label, " ", html("b", {}, number(one.events))];
        if (one.isOthers) return html("li", "others", ...content);
        const click = () => narrow(conditions(plan.stack, one, result.facets).is);
        return html("li", {}, html("button", { type: "button", click, title: `Keep only ${one.label}` }, ...content));
    });
}

/** @param {Overview} overview @param {Histogram | null} histogram */
function showControls({ view, plan, fields }, histogram) {
    const names = [...new Set([plan.stack, ...fields])].filter(Boolean).sort().map((name) => [name, brief(name, 60)]);
    setChoices("stack", [[NO_STACK, "nothing"], ...names], plan.stack || NO_STACK);
    byId("chart").hidden = byId("chart-controls").hidden = !histogram;
    byId("zoom-out").hidden = !view.since && !view.until;
    if (!histogram) return;
    const length = histogram.until - histogram.from;
    const periods = PERIODS.filter(({ ms }) => ms < length && length / ms <= MAX_BARS).map(({ name }) => name);
    const offered = [...new Set([...periods, view.every])].filter(Boolean);
    const auto = view.every ? "auto" : `${lengthLabel(histogram.period.name)} (auto)`;
    setChoices("every", [["", auto], ...offered.map((name) => [name, lengthLabel(name) ?? name])], view.every);
}

/** @param {Overview} overview @param {Histogram | null} histogram */
function caption({ view, plan, extent }, histogram) {
    const clock = histogram?.clock ?? new Clock(zoneOf(view));
    return [
        histogram && `${clock.rangeLabel(histogram.from, histogram.until)} ${visible(zoneOf(view))}`,
        !plan.timed && extent.files > 0 && (view.times ? "times are ignored" : "no times were found"),
        plural(extent.files, "file"),
        `counted\u00a0at\u00a0${clockLabel(clock.wall(Date.now()), true)}`,
    ];
}

/** @param {Overview} overview */
export function showSummary(overview) {
    const histogram = histogramOf(overview);
    fill(byId("total"), plural(overview.result.total.events, "event"), incompleteTag(overview.result));
    fill(byId("caption"), caption(overview, histogram).filter(Boolean).join(" · "));
    fill(byId("legend"), ...(histogram ? legendItems(overview, histogram) : []));
    showControls(overview, histogram);
    showPlot(histogram);
}

on("stack", "change", () => go({ stack: control("stack").value }));
on("every", "change", () => go({ every: control("every").value }));
