// The dialog that chooses the window of time and the zone.
import { Clock, lengthLabel } from "./clock.js";
import { button, byId, control, dialog, fill, html, on } from "./dom.js";
import { visible } from "./format.js";
import { go, info, view, zoneOf } from "./view.js";

const STAMP = /^\d{4}-.*T.*(Z|[+-]\d\d:\d\d)$/;
const AGES = ["15m", "1h", "24h", "7d", "30d"];

function windowLabel() {
    const { since, until } = view;
    const clock = new Clock(zoneOf(view), since || until);
    // Only the server can say what other forms mean, such as "yesterday".
    const [from, to] = [since, until].map((time) => (STAMP.test(time) ? Date.parse(time) : NaN));
    const [first, last] = [from ? clock.label(from) : since, to ? clock.label(to) : until];
    if (from && to) return clock.rangeLabel(from, to);
    if (since && until) return `${first} – ${last}`;
    if (since) return lengthLabel(since) ? `Last ${lengthLabel(since)}` : `Since ${first}`;
    if (until) return `Until ${last}`;
    return view.times ? "Times ignored" : "All the time";
}

export function showWindowButton() {
    fill(byId("window-label"), visible(windowLabel()));
}

/** @param {string} since @param {string} until */
function choose(since, until, times = "") {
    const zone = control("zone").value.trim();
    dialog("window").close();
    go({ since, until, times, every: "", tz: zone === info.zone && !view.tz ? "" : zone });
}

function open() {
    control("since").value = view.since;
    control("until").value = view.until;
    control("zone").value = zoneOf(view);
    const zones = new Set([info.zone, "UTC", ...Intl.supportedValuesOf("timeZone")]);
    fill(byId("zones"), ...[...zones].map((value) => html("option", { value })));
    dialog("window").showModal();
}

fill(
    byId("presets"),
    button("All the time", () => choose("", "")),
    ...AGES.map((age) => button(`Last ${lengthLabel(age)}`, () => choose(age, ""))),
);
on("ignore-times", "click", () => choose("", "", "ignore"));
on("open-window", "click", open);
on("window-form", "submit", () => choose(control("since").value.trim(), control("until").value.trim()));
