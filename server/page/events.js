// The list of events, newest first, which grows as it is scrolled.
import { actions, button, byId, emptyState, fill } from "./dom.js";
import { eventItem, onEventKey } from "./event.js";
import { number } from "./format.js";
import { resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count } from "./progress.js";
import { FIRST_EVENTS, moreEventsWords } from "./queries.js";
import { go, goToWindow } from "./view.js";

const MORE_EVENTS = 200;
const MAX_EVENTS = 1500;

const list = byId("event-list");
const end = new Panel(byId("event-end"), byId("event-notices"));
const nearEnd = new IntersectionObserver(
    (entries) => entries.at(-1)?.isIntersecting && end.content.querySelector("button")?.click(),
    { rootMargin: "400px" },
);

/** @param {Example} event */
function placeOf({ server, path, path_hex, member, member_hex, offset }) {
    return JSON.stringify([server, path_hex ?? path, member_hex ?? member, offset]);
}

/** @param {Overview} overview @param {Result} result */
function inListOrder({ plan }, { examples = [] }) {
    return plan.timed ? examples.toReversed() : examples;
}

/** @param {Overview} overview */
function noEvents({ view, result }) {
    const hasWindow = Boolean(view.since || view.until);
    const hasFilter = Boolean(view.filter || view.and.length);
    const cause = hasFilter ? "No event passes the filter." : "No event was found in these files.";
    const title = result.complete ? "No events" : "No events in what could be read";
    const state = emptyState(title, hasWindow ? "Nothing was found in this time." : cause);
    state.append(actions(
        hasWindow && button("Show all the time", () => goToWindow("", "")),
        hasFilter && button("Clear the filter", () => go({ filter: "", and: [] })),
    ));
    return state;
}

/** @param {Overview} overview @param {Example[]} shown */
function endOf({ result }, shown) {
    if (!result.complete) return "No more events could be read";
    return shown.length === result.total.events ? "No more events" : "The files have changed, so press Refresh.";
}

/** @param {Overview} overview @param {Example[]} shown */
function limitReached({ view }, shown) {
    const oldest = shown.at(-1)?.time;
    const until = Date.parse(oldest ?? "") + 1;
    const goOn = () => goToWindow(view.since, new Date(until).toISOString());
    // A window cannot part the events of one instant.
    const way = until <= Date.parse(shown[0].time ?? "") ? button("Go on from here", goOn) : "Filter to see others.";
    return [`The list stops at ${number(shown.length)} events. `, way];
}

/** @param {Overview} overview @param {Example[]} shown */
function loadMore(overview, shown) {
    nearEnd.disconnect();
    const words = moreEventsWords(overview.view, shown, MORE_EVENTS);
    end.load(performance.now(), overview.signal, async (signal) => {
        const result = await count(words, signal, overview.extent);
        const [incomplete] = resultNotices(result, overview.result);
        const places = new Set(shown.map(placeOf));
        const added = inListOrder(overview, result).filter((event) => !places.has(placeOf(event)));
        fill(end.notices, incomplete);
        // The next events would hide the gap, so a list that was whole waits until these can be read.
        const again = button("Try again", () => loadMore(overview, shown));
        if (incomplete && overview.result.complete) fill(end.content, again);
        else append(overview, shown, added, added.length >= MORE_EVENTS);
    });
}

/** @param {Overview} overview @param {Example[]} before @param {Example[]} added @param {boolean} mayHaveMore */
function append(overview, before, added, mayHaveMore) {
    const shown = [...before, ...added];
    list.append(...added.map((event) => eventItem(event, overview)));
    if (!shown.length) fill(end.content, noEvents(overview));
    else if (!mayHaveMore || shown.length === overview.result.total.events) fill(end.content, endOf(overview, shown));
    else if (shown.length >= MAX_EVENTS) fill(end.content, ...limitReached(overview, shown));
    else {
        const more = button("Show more events", () => loadMore(overview, shown));
        fill(end.content, more);
        nearEnd.observe(more);
    }
}

/** @param {Overview} overview */
export function showEvents(overview) {
    const examples = inListOrder(overview, overview.result);
    nearEnd.disconnect();
    end.forget();
    fill(list);
    append(overview, [], examples, examples.length >= FIRST_EVENTS);
}

list.addEventListener("keydown", onEventKey);
