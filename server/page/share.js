// The dialog that gives the view as a link and as a command. Neither holds the token.
import { byId, control, dialog, fill, on } from "./dom.js";
import { withKeys } from "./groups.js";
import { knownPlan } from "./overview.js";
import { explainWords, groupsWords, overviewWords, tailWords } from "./queries.js";
import { commandLine } from "./shell.js";
import { fragmentOf, info, view } from "./view.js";

function wordsOfTab() {
    const plan = knownPlan(view);
    if (view.tab === "live") return ["--tail", ...tailWords(view)];
    if (view.tab === "groups") return groupsWords(withKeys(view, plan.stack), plan);
    return view.tab === "explain" && view.explain ? explainWords(view, plan) : overviewWords(view, plan);
}

/** @param {"link" | "command"} what */
async function copy(what) {
    const source = control(`share-${what}`);
    source.select();
    // A page on plain HTTP beyond loopback has no navigator.clipboard.
    const isWritten = await navigator.clipboard?.writeText(source.value).then(() => true, () => false);
    const isCopied = isWritten || document.execCommand("copy");
    fill(byId("share-state"), isCopied ? `The ${what} is copied.` : `Press Ctrl+C to copy the ${what}.`);
}

on("open-share", "click", () => {
    control("share-link").value = location.origin + location.pathname + fragmentOf(view);
    control("share-command").value = commandLine([...info.command, ...wordsOfTab()]);
    fill(byId("share-state"));
    dialog("share").showModal();
});
on("copy-link", "click", () => copy("link"));
on("copy-command", "click", () => copy("command"));
