// Draws a histogram in SVG, at the size that it has on the screen, so that text and gaps stay sharp.
import { clockLabel, dateLabel, isMidnight, periodOf } from "./clock.js";
import { svg } from "./dom.js";
import { compact } from "./format.js";

const MARGIN = { left: 44, right: 8, top: 8, bottom: 24 };
const TICK_PERIODS = "1s 2s 5s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d 1w 2w 1mo 3mo 6mo 1y 2y 5y 20y"
    .split(" ").map(periodOf);
const TICK_SPACING = 84;
/** A single error among millions of requests must still be seen. */
const MIN_BAR = 1.5;

/** @param {Histogram} histogram @param {number} width @param {number} instant */
export function xOf({ from, until }, width, instant) {
    const fraction = Math.min(Math.max((instant - from) / (until - from), 0), 1);
    return MARGIN.left + fraction * (width - MARGIN.left - MARGIN.right);
}

/** @param {Histogram} histogram @param {number} width @param {number} x */
export function instantAt({ from, until }, width, x) {
    return from + ((x - MARGIN.left) / (width - MARGIN.left - MARGIN.right)) * (until - from);
}

/** Round counts from zero, the last of which is at least the highest. @param {number} highest */
function countTicks(highest) {
    const power = 10 ** Math.max(Math.floor(Math.log10(highest / 4)), 0);
    const step = power * ([1, 2, 5].find((factor) => factor * power * 4 >= highest) ?? 10);
    return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
}

/** @param {Period} period @param {number} wall */
function tickLabel(period, wall) {
    if (period.months) return dateLabel(wall).split(" ").slice(period.months >= 12 ? 2 : 1).join(" ");
    return isMidnight(wall) ? dateLabel(wall, false) : clockLabel(wall, period.ms < 60000);
}

/** @param {Histogram} histogram @param {number} width @param {number} base */
function timeAxis(histogram, width, base) {
    const { clock, from, until } = histogram;
    const shortest = ((until - from) * TICK_SPACING) / width;
    const period = TICK_PERIODS.find(({ ms }) => ms >= shortest) ?? TICK_PERIODS[TICK_PERIODS.length - 1];
    const marks = [];
    for (let tick = clock.start(period, from - 1, 1); tick <= until; tick = clock.start(period, tick, 1)) {
        const x = Math.round(xOf(histogram, width, tick)) + 0.5;
        const anchor = x > width - 32 ? "end" : "middle";
        marks.push(svg("path", { class: "rule", d: `M${x} ${base}v5` }));
        marks.push(svg("text", { x, y: base + 18, "text-anchor": anchor }, tickLabel(period, clock.wall(tick))));
    }
    return marks;
}

/** @param {Histogram} histogram @param {number} width @param {number} base @param {number} scale */
function barPaths(histogram, width, base, scale) {
    /** @type {Map<number, {left: number, breadth: number, top: number, sum: number}>} */
    const columns = new Map();
    /** @param {number} start */
    const newColumn = (start) => {
        const left = xOf(histogram, width, start);
        const room = xOf(histogram, width, histogram.clock.start(histogram.period, start, 1)) - left;
        const gap = room > 12 ? 2 : room > 4 ? 1 : 0;
        return { left: left + gap / 2, breadth: Math.max(room - gap, 1), top: base, sum: 0 };
    };
    // One path for each series keeps the page small, however many bars there are.
    return histogram.series.map(({ bars, color }) => {
        const rectangles = [...bars].map(([start, events]) => {
            const column = columns.get(start) ?? newColumn(start);
            // What a thin part was given is taken from the next thick one, so that the whole keeps its height.
            const height = Math.max(column.top - base + (column.sum + events) * scale, MIN_BAR);
            columns.set(start, { ...column, top: column.top - height, sum: column.sum + events });
            return `M${column.left} ${column.top}v${-height}h${column.breadth}v${height}z`;
        });
        return svg("path", { class: "bars", d: rectangles.join(""), "--color": color });
    });
}

/** @param {Histogram} histogram @param {number} width @param {number} height */
export function plot(histogram, width, height) {
    const totals = new Map();
    for (const [start, events] of histogram.series.flatMap(({ bars }) => [...bars]))
        totals.set(start, (totals.get(start) ?? 0) + events);
    const ticks = countTicks([...totals.values()].reduce((a, b) => Math.max(a, b), 1));
    const base = height - MARGIN.bottom;
    const scale = (base - MARGIN.top) / ticks[ticks.length - 1];
    const countAxis = ticks.flatMap((tick) => {
        const y = Math.round(base - tick * scale) + 0.5;
        return [
            svg("path", { class: "rule", d: `M${MARGIN.left} ${y}H${width - MARGIN.right}` }),
            svg("text", { x: MARGIN.left - 8, y: y + 4, "text-anchor": "end" }, compact(tick)),
        ];
    });
    const parts = [...countAxis, ...timeAxis(histogram, width, base), ...barPaths(histogram, width, base, scale)];
    return svg("svg", { width, height, "aria-hidden": "true" }, ...parts);
}
