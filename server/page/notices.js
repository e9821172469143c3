// Says what went wrong, or what a result lacks, and offers the ways on.
import { ApiError, LOST } from "./api.js";
import { actions, button, control, html } from "./dom.js";
import { textSearch } from "./expressions.js";
import { baseName, briefLines, number, plural, sourceLabel, visible } from "./format.js";
import { knownSurvey } from "./overview.js";
import { Stopped } from "./progress.js";
import { setToken, token } from "./token.js";
import { go, info, isWithin, NO_STACK, pathsKeeping, pathsOf, startOver, view } from "./view.js";

const MAX_CAUSES = 6;
const MAX_NAMES = 4;
const MAX_EXCLUDES = 200;

const isAmiss = (/** @type {Row} */ row) => row.status !== "ok" && row.status !== "skipped";
export const incompleteTag = (/** @type {Result} */ of) => !of.complete && html("span", "tag doubt", "incomplete");

/** @param {"error" | "doubt" | "plain"} kind @param {string} title @param {...Child} body */
export function notice(kind, title, ...body) {
    return html("div", { class: `notice ${kind}`, role: "alert" }, html("h2", {}, title), ...body);
}

/** @param {() => void} retry */
function tokenNotice(retry) {
    const input = html("input", { type: "password", "aria-label": "Token", placeholder: "Token", required: true });
    const submit = (/** @type {Event} */ event) => {
        event.preventDefault();
        setToken(input.value.trim());
        retry();
    };
    const advice = html("p", {}, "Open the whole link that hayrake --web printed, or give the token of the daemon.");
    const form = html("form", { class: "actions", submit }, input, html("button", "primary", "Sign in"));
    return notice(token ? "error" : "plain", token ? "The token was refused" : "A token is needed", advice, form);
}

/** The second line of a mark has ^ under the mistake in the first. @param {string} mark */
function markedSource(mark) {
    const [source = "", pointer = ""] = mark.split("\n").map((line) => line.slice(2));
    const characters = [...source];
    const before = characters.splice(0, pointer.indexOf("^")).join("");
    const [, wrong, after] = /^(\S*)(.*)/s.exec(characters.join("")) ?? [];
    return html("pre", {}, visible(before), html("mark", {}, visible(wrong) || " "), visible(after));
}

/** @param {ApiError} error */
function mistakeNotice({ message, mark }) {
    const isTyped = message.startsWith("--filter") && view.filter !== "";
    if (isTyped) control("filter").setAttribute("aria-invalid", "true");
    const clear = isTyped && button("Clear the filter", () => go({ filter: "" }));
    const search = isTyped && button("Search for this text", () => go({ filter: textSearch(view.filter) }));
    const ways = actions(search, clear, info && button("Start over", startOver));
    const cause = html("p", {}, visible(message));
    return notice("error", "The query has a mistake", cause, mark && markedSource(mark), ways);
}

/** @param {unknown} error */
function failureWords(error) {
    if (error instanceof Stopped) return ["Stopped", "Fewer files or a shorter time are quicker to read."];
    if (!(error instanceof ApiError)) {
        reportError(error);
        return ["The page could not show the answer", String(error)];
    }
    if (error.status === LOST) return ["The connection is lost", "Check that Hayrake still runs and can be reached."];
    if (error.status === 422) return ["An incomplete table is not downloaded", error.message];
    return [error.status === 503 ? "The server is busy" : "The server could not answer", error.message];
}

/** @param {unknown} error @param {() => void} retry */
export function failureNotice(error, retry) {
    if (error instanceof ApiError && error.status === 401) return tokenNotice(retry);
    if (error instanceof ApiError && error.status === 400) return mistakeNotice(error);
    const [title, text] = failureWords(error);
    const again = actions(button("Try again", retry, { class: "primary" }));
    return notice(error instanceof Stopped ? "plain" : "error", title, html("p", {}, visible(text)), again);
}

/** One line for the files whose details differ only in numbers and quoted examples. @param {Row[]} rows */
function causeItems(rows) {
    const causes = [...Map.groupBy(rows, (row) => row.status + row.detail?.replace(/'.*'|\d+/g, "")).values()];
    const items = causes.slice(0, MAX_CAUSES).map((alike) => {
        const names = alike.slice(0, MAX_NAMES).map(sourceLabel).join(", ");
        const more = alike.length > MAX_NAMES && ` and ${number(alike.length - MAX_NAMES)} more`;
        const { status, detail } = alike[0];
        // A file in doubt was read, which "unparsed" seems to deny.
        const cause = visible([status === "unparsed" ? "in doubt" : status, detail].filter(Boolean).join(": "));
        return html("li", {}, html("code", {}, names), more, html("div", {}, cause));
    });
    const rest = causes.slice(MAX_CAUSES).flat().length;
    return [...items, rest > 0 && html("li", {}, `and ${plural(rest, "file")} with other causes`)];
}

/** --exclude lets a directory take in its new files, but goes by base names. @param {Row[]} rows */
function leaveOutButton(rows) {
    const named = pathsOf(view);
    const whole = rows.filter((row) => row.member === undefined && row.status !== "cancelled");
    const files = new Set(whole.map((row) => row.path).filter((file) => named.some((path) => isWithin(file, path))));
    const others = knownSurvey(view)?.paths.filter((file) => !files.has(file)) ?? [];
    if (!files.size || !others.length) return null;
    const kept = named.filter((path) => !files.has(path));
    const names = new Set([...files].filter((file) => kept.some((path) => isWithin(file, path))).map(baseName));
    const globs = [...names].map((name) => name.replace(/[*?[\\]/g, "\\$&").replaceAll("\ufffd", "*"));
    const option = [...new Set([...view.option, ...globs.map((glob) => `--exclude=${glob}`)])];
    const changes = option.length > MAX_EXCLUDES || others.some((file) => names.has(baseName(file)))
        ? { path: pathsKeeping(named, [...others, ...files], (file) => !files.has(file)) }
        : { option, path: kept.length < named.length ? kept : view.path };
    return button(files.size === 1 ? "Leave this file out" : "Leave these files out", () => go(changes));
}

/** @param {Row[]} rows @param {string[]} unknown fields @param {string[]} warnings @param {string} stack */
function waysOn(rows, unknown, warnings, stack) {
    /** @param {string} words */
    const isInDoubt = (words) => rows.some(({ status, detail }) => status === "unparsed" && detail?.includes(words));
    /** @param {string} label @param {string} word */
    const adding = (label, word) =>
        !view.option.includes(word) && button(label, () => go({ option: [...view.option, word] }), { title: word });
    const isStackInDoubt = unknown.includes(stack) || isInDoubt(stack === "_level" ? "level" : `'${stack}'`);
    const lacksTimes = isInDoubt("--time-f") || (isInDoubt("") && warnings.some((text) => text.includes("--time-f")));
    return actions(
        !rows.length && !unknown.length && adding("Follow links", "--follow"),
        leaveOutButton(rows),
        (isInDoubt("") || unknown.length > 0) && adding("Count what can be read", "--lenient"),
        lacksTimes && button("Ignore times", () => go({ times: "ignore", since: "", until: "" })),
        stack && isStackInDoubt && button("Do not stack", () => go({ stack: NO_STACK })),
    );
}

/** @param {Result} result @param {string} stack */
function incompleteNotice({ files, warnings = [], unknown_fields: unknown = [] }, stack) {
    const rows = files.filter(isAmiss);
    const others = unknown.length ? warnings.slice(-unknown.length) : rows.length ? [] : ["No file was read."];
    const causes = html("ul", {}, ...others.map((text) => html("li", {}, visible(text))), ...causeItems(rows));
    return notice("doubt", "This result is incomplete", causes, waysOn(rows, unknown, warnings, stack));
}

/** @param {string[]} warnings */
export function warningsNotice(warnings, open = false) {
    const items = warnings.map((text) => html("li", {}, briefLines(text, 1000)));
    const summary = html("summary", {}, plural(warnings.length, "warning"));
    return warnings.length > 0 && html("details", { class: "warnings", open }, summary, html("ul", {}, ...items));
}

/** What makes a result incomplete, in a form that can be compared. @param {Result} result */
function troubles({ complete, files, unknown_fields: unknown = [] }) {
    const rows = files.filter(isAmiss).map((row) => sourceLabel(row) + row.status + row.detail?.replace(/\d+/g, ""));
    return complete ? [] : ["incomplete", ...unknown, ...rows];
}

/** @param {Result} result @param {Result} [told] one whose notices are already shown */
export function resultNotices(result, told, stack = "") {
    const known = new Set(told && troubles(told));
    const isNews = troubles(result).some((trouble) => !known.has(trouble));
    const warnings = (result.warnings ?? []).filter((text) => !told?.warnings?.includes(text));
    return [isNews && incompleteNotice(result, stack), warningsNotice(warnings)];
}
