// The tabs below the histogram. Only the one that is shown asks the server for anything.
import { byId, on } from "./dom.js";
import { showFindings, stopFindings } from "./findings.js";
import { showGroups, stopGroups } from "./groups.js";
import { showTail, stopTail } from "./tail.js";
import { go, view } from "./view.js";

/** @type {{name: string, show?: (overview: Overview) => void, stop?: () => void}[]} */
const TABS = [
    { name: "events" },
    { name: "groups", show: showGroups, stop: stopGroups },
    { name: "explain", show: showFindings, stop: stopFindings },
    { name: "live", show: showTail, stop: stopTail },
];

/** @param {Overview | null} overview null while there is none for the view */
export function showTabs(overview) {
    const current = TABS.find(({ name }) => name === view.tab) ?? TABS[0];
    for (const tab of TABS) {
        const isCurrent = tab === current;
        byId(`tab-${tab.name}`).setAttribute("aria-selected", String(isCurrent));
        byId(`tab-${tab.name}`).tabIndex = isCurrent ? 0 : -1;
        byId(`panel-${tab.name}`).hidden = !isCurrent;
        if (isCurrent && overview) tab.show?.(overview);
        else tab.stop?.();
    }
}

TABS.forEach(({ name }, index) => {
    on(`tab-${name}`, "click", () => go({ tab: index ? name : "" }));
    on(`tab-${name}`, "keydown", (/** @type {KeyboardEvent} */ event) => {
        const step = { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[event.key];
        if (step) byId(`tab-${TABS[(index + step) % TABS.length].name}`).focus();
    });
});
