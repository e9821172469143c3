// Arranges the groups of an overview as the bars and series of a histogram.
import { Clock, periodOf } from "./clock.js";
import { colored } from "./colors.js";
import { keyOf } from "./expressions.js";
import { valueLabel } from "./format.js";
import { settled } from "./overview.js";
import { zoneOf } from "./view.js";

const OTHERS = { label: "(others)", color: "var(--others)", isOthers: true };

/** @param {string} field @param {Group[]} groups of one key */
function seriesOf(field, groups) {
    const bars = new Map(groups.map(({ key, counts }) => [Date.parse(key[0] ?? ""), counts.events]));
    const events = groups.reduce((sum, { counts }) => sum + counts.events, 0);
    const value = keyOf(groups[0], 1);
    return { ...value, label: field ? valueLabel(field, value) : "Events", bars, events };
}

/** Returns null if there is nothing to draw. @param {Overview} overview @returns {Histogram | null} */
export function histogramOf({ view, plan, result, isAge }) {
    const { groups = [], other_by_period: others = [] } = result;
    if (!plan.timed || !groups.length) return null;
    const clock = new Clock(zoneOf(view), groups[0].key[0] ?? "");
    const period = periodOf(result.period ?? settled(result, "every"));
    const byKey = Map.groupBy(groups, (group) => JSON.stringify(keyOf(group, 1)));
    const keys = Array.from(byKey.values(), (one) => seriesOf(plan.stack, one)).sort((a, b) => b.events - a.events);
    const rest = others.length ? [{ ...seriesOf("", others), ...OTHERS }] : [];
    const starts = [...keys, ...rest].flatMap(({ bars }) => [...bars.keys()]).sort((a, b) => a - b);
    // The window of an age ends now, and a silence at its end should show.
    const latest = Math.max(starts[starts.length - 1], isAge ? Date.now() : -Infinity);
    const from = view.since ? Date.parse(view.since) : starts[0];
    const until = view.until ? Date.parse(view.until) : clock.start(period, latest, 1);
    return { clock, period, from, until, series: [...colored(plan.stack, keys), ...rest] };
}

/** What the histogram has of the period that holds an instant. @param {Histogram} of @param {number} instant */
export function spanAt({ clock, period, from, until }, instant) {
    const within = Math.min(Math.max(instant, from), until - 1);
    const [start, end] = [clock.start(period, within), clock.start(period, within, 1)];
    return { from: Math.max(start, from), until: Math.min(end, until), start, isPartial: start < from || end > until };
}
