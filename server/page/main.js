// Wires the page: each change of the view is shown in the controls at once, and in the results when they come.
import { fetchInfo } from "./api.js";
import { shadeExplained } from "./brush.js";
import { byId, dialog, fill, keepFocus, on } from "./dom.js";
import { showEvents } from "./events.js";
import { showFacets } from "./facets.js";
import { showFilesButton } from "./files.js";
import { learnFields, showFilter } from "./filter.js";
import { plural } from "./format.js";
import { resultNotices } from "./notices.js";
import "./options.js";
import { fetchOverview, forgetSurveys } from "./overview.js";
import { Panel } from "./panel.js";
import "./share.js";
import { showSummary } from "./summary.js";
import { showTabs } from "./tabs.js";
import { takeToken } from "./token.js";
import { followLocation, info, startViews, view } from "./view.js";
import { showWindowButton } from "./window.js";

const page = new Panel(byId("page"), byId("page-notices"));
const results = new Panel(byId("results"), byId("notices"));
/** @type {Overview | null} */
let overview = null;

/** @param {AbortSignal} signal */
async function loadOverview(signal) {
    overview = await fetchOverview(view, signal);
    const { result, plan } = overview;
    fill(results.notices, ...resultNotices(result, undefined, plan.stack));
    fill(byId("announcement"), plural(result.total.events, "event"));
    learnFields(result.facets ?? []);
    showSummary(overview);
    showFacets(overview);
    showEvents(overview);
    showTabs(overview);
    scrollTo(0, 0);
}

function showView() {
    const restoreFocus = keepFocus();
    // What belongs to a tab alone needs no new overview.
    results.load({ ...view, tab: "", by: [], measure: [], sort: "", explain: "" }, null, loadOverview);
    showFilesButton();
    showWindowButton();
    showFilter();
    showTabs(overview?.signal.aborted ? null : overview);
    shadeExplained();
    restoreFocus();
}

function refresh() {
    forgetSurveys();
    results.forget();
    showView();
}

/** A new token may be for a new server, with other paths. */
function connect() {
    forgetSurveys();
    results.forget();
    page.forget();
    page.load(null, null, async (signal) => startViews(await fetchInfo(signal), showView));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !["/", "?"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "/") byId("filter").focus();
    else dialog("help").showModal();
}

addEventListener("popstate", () => {
    if (takeToken()) connect();
    else if (info) followLocation();
});
addEventListener("keydown", onKey);
on("refresh", "click", refresh);
on("open-help", "click", () => dialog("help").showModal());
on("skip", "click", () => byId("tabs").focus());
for (const closer of document.querySelectorAll("[data-closes]"))
    closer.addEventListener("click", () => closer.closest("dialog")?.close());
takeToken();
connect();
