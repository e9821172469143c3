// What sets some of the events apart from the rest.
import { actions, button, byId, control, emptyState, fill, html, on } from "./dom.js";
import { brief, number, percent, plural } from "./format.js";
import { incompleteTag, resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count } from "./progress.js";
import { explainWords } from "./queries.js";
import { explain, go, narrow, view } from "./view.js";

const panel = new Panel(byId("findings"), byId("finding-notices"));

/** @param {string} side @param {number} part @param {number} whole */
function shareBar(side, part, whole) {
    const text = [html("b", {}, percent(part, whole)), ` of ${side} `, html("small", {}, number(part))];
    return html("div", { class: "side", "--share": whole && part / whole }, html("span", {}, ...text));
}

/** @param {Finding} finding @param {Explanation} sides */
function findingItem(finding, sides) {
    const tag = (finding.new && "new") || (finding.gone && "gone");
    const exclude = () => go({ and: [...view.and, `not (${finding.filter})`] });
    const title = html("p", {}, html("code", {}, brief(finding.filter)), tag && html("span", "tag", tag));
    const bars = [shareBar("these", finding.selected, sides.selected), shareBar("the rest", finding.rest, sides.rest)];
    const buttons = actions(button("Show events", () => narrow(finding.filter)), button("Exclude", exclude));
    return html("li", "finding", title, html("div", {}, ...bars), buttons);
}

/** @param {Result} result */
function explanationParts(result) {
    const explanation = result.explain ?? { selected: 0, rest: 0, findings: [] };
    const { selected, rest, findings } = explanation;
    const words = `This holds for ${plural(selected, "event")}, and not for ${number(rest)}.`;
    const sides = html("p", "sides", words, incompleteTag(result));
    if (findings.length) return [sides, html("ol", {}, ...findings.map((one) => findingItem(one, explanation)))];
    if (selected && rest) return [sides, emptyState("Nothing stands out", "Otherwise, they look like the rest.")];
    return [sides, emptyState("Nothing to compare", "Both sides need events. Widen the time, or remove a filter.")];
}

/** @param {Overview} overview */
export function showFindings(overview) {
    control("explain-text").value = view.explain;
    if (!view.explain) {
        panel.forget();
        const advice = "Drag across the histogram, press the ? beside a value, or write a condition above.";
        return fill(panel.content, emptyState("What sets some events apart?", advice));
    }
    const words = explainWords({ ...overview.view, explain: view.explain }, overview.plan);
    panel.load(words, overview.signal, async (signal) => {
        const result = await count(words, signal);
        fill(panel.notices, ...resultNotices(result, overview.result));
        fill(panel.content, ...explanationParts(result));
    });
}

export const stopFindings = () => panel.clear();

on("explain-form", "submit", () => explain(control("explain-text").value.trim()));
