// The live tail: the latest events, with each new one put on top.
import { stream } from "./api.js";
import { actions, button, byId, fill } from "./dom.js";
import { eventItem, onEventKey } from "./event.js";
import { plural } from "./format.js";
import { failureNotice, notice, resultNotices, warningsNotice } from "./notices.js";
import { tailWords } from "./queries.js";

const MAX_EVENTS = 500;
const MAX_WARNINGS = 20;

const list = byId("tail-list");
/** @type {AbortController | null} */
let following = null;
/** The events that are yet to be drawn. @type {Example[]} */
let waiting = [];
let isPaused = false;
let isDrawDue = false;
let state = "";

/** @param {Overview} overview */
function draw(overview, paused = isPaused) {
    [isDrawDue, isPaused] = [false, paused];
    if (!isPaused) {
        list.prepend(...waiting.splice(0).slice(-MAX_EVENTS).reverse().map((event) => eventItem(event, overview)));
        while (list.childElementCount > MAX_EVENTS) list.lastElementChild?.remove();
    }
    const held = waiting.length >= MAX_EVENTS ? `the latest ${MAX_EVENTS} events` : plural(waiting.length, "event");
    const isLive = state === "Live";
    fill(byId("tail-state"), isPaused && isLive ? `Paused, with ${held} waiting` : state);
    byId("tail-state").classList.toggle("live", isLive && !isPaused);
    fill(byId("tail-pause"), isPaused ? "Resume" : "Pause");
}

/** A busy log sends more events than there are frames. @param {Overview} overview @param {AbortSignal} signal */
function drawSoon(overview, signal) {
    if (waiting.length > 2 * MAX_EVENTS) waiting = waiting.slice(-MAX_EVENTS);
    if (!isDrawDue) requestAnimationFrame(() => signal.aborted || draw(overview));
    isDrawDue = true;
}

/** @param {Overview} overview @param {AbortSignal} signal */
function follow(overview, signal) {
    /** @type {string[]} */
    const warnings = [];
    return stream("tail", tailWords(overview.view), signal, (type, data) => {
        if (type === "") waiting.push(data);
        if (type === "live") state = "Live";
        if (type === "warning" && warnings.length < MAX_WARNINGS) {
            warnings.push(data.warning);
            // A tail has no other way to say that events are missing.
            fill(byId("tail-notices"), warningsNotice(warnings, true));
        }
        drawSoon(overview, signal);
    });
}

export function stopTail() {
    following?.abort();
    following = null;
}

/** @param {Overview} overview */
export async function showTail(overview) {
    if (following) return;
    const { signal } = (following = new AbortController());
    [waiting, state] = [[], "Connecting…"];
    fill(list);
    fill(byId("tail-notices"));
    draw(overview, false);
    byId("tail-pause").addEventListener("click", () => draw(overview, !isPaused), { signal });
    // An event that is being read must not move away.
    list.addEventListener("click", () => draw(overview, true), { signal });
    const again = () => {
        stopTail();
        showTail(overview);
    };
    try {
        const result = await follow(overview, signal);
        const ended = notice("plain", "The tail has ended", actions(button("Follow again", again)));
        fill(byId("tail-notices"), ended, ...resultNotices(result));
    } catch (error) {
        if (signal.aborted) return;
        fill(byId("tail-notices"), failureNotice(error, again));
    }
    state = "Not live";
    draw(overview);
}

list.addEventListener("keydown", onEventKey);
