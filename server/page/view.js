// The view: all that the user has chosen. It lives in the URL's fragment, and changes only through `go`.

const BLANK = {
    path: /** @type {string[]} */ ([]), // none means all that is served
    since: "",
    until: "",
    tz: "",
    times: "", // "ignore" also takes in the events that have no time
    filter: "", // what was typed in the filter box
    and: /** @type {string[]} */ ([]), // the conditions that clicks have added
    option: /** @type {string[]} */ ([]), // the options that have no control of their own
    stack: "", // "" leaves the field to the page, and NO_STACK asks for none
    every: "",
    tab: "", // "" for the events, "groups", "explain" or "live"
    by: /** @type {string[]} */ ([]),
    measure: /** @type {string[]} */ ([]), // the options of the table of groups, such as --mean=took_ms
    sort: "",
    explain: "",
};

export const NO_STACK = "-";
const MEASURE_OPTIONS = ["distinct", "sum", "mean", "min", "max", "percentile", "measure", "having"];
// These give a result its form, which the page has to choose for itself.
const FORM_OPTIONS = ["events", "top", "facets", "first", "last", "show", "context", "columns", "with-levels",
    "no-count", "total", "format", "fields", "list-files", "mergeable"];

/** What the server said of itself. @type {Info} */
export let info;
export let view = BLANK;
/** @type {() => void} */
let onChange;

/** @param {string} word */
export function splitOption(word) {
    const [, name = "", value = ""] = /^--([^=]+)=?(.*)/s.exec(word) ?? [];
    return { name, value };
}

/** Gives each option to its control, if it has one. @param {View} start @param {string[]} words */
export function withOptions(start, words) {
    const next = structuredClone(start);
    for (const word of words) {
        const { name, value } = splitOption(word);
        if (name === "since" || name === "until" || name === "tz" || name === "sort") next[name] = value;
        else if (name === "every") next.every = value === "auto" ? "" : value;
        else if (name === "filter") next.and.push(value);
        else if (name === "explain") Object.assign(next, { explain: value, tab: "explain" });
        else if (name === "tail") next.tab = "live";
        else if (name === "by") next.by.push(...value.split(","));
        else if (MEASURE_OPTIONS.includes(name)) next.measure.push(word);
        else if (!FORM_OPTIONS.includes(name)) next.option.push(word);
    }
    if (next.by.length > start.by.length) next.stack = next.by[start.by.length];
    if (next.by.length > start.by.length + 1 || next.measure.length > start.measure.length) next.tab = "groups";
    return next;
}

/** A blank view has a fragment too, since none stands for the opening view. @param {View} of */
export function fragmentOf(of) {
    const pairs = Object.entries(of).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
    const text = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
    return `#${text.replace(/%2F|%3A/g, decodeURIComponent) || "all"}`;
}

function readFragment() {
    const pairs = new URLSearchParams(location.hash.slice(1));
    if (!pairs.size) return withOptions(BLANK, info.words);
    const entries = Object.entries(BLANK).map(([key, blank]) =>
        [key, Array.isArray(blank) ? pairs.getAll(key) : (pairs.get(key) ?? "")]);
    return /** @type {View} */ (Object.fromEntries(entries));
}

/** Shows the view that the URL has now. */
export function followLocation() {
    view = readFragment();
    onChange();
}

/** @param {Info} served @param {() => void} listener */
export function startViews(served, listener) {
    [info, onChange] = [served, listener];
    followLocation();
}

/** @param {Partial<View>} changes */
export function go(changes) {
    const fragment = fragmentOf({ ...view, ...changes });
    if (fragment !== fragmentOf(view)) history.pushState(null, "", fragment);
    followLocation();
}

export const startOver = () => go(BLANK);

/** A period that suited the last window could give far too many bars. @param {string} since @param {string} until */
export function goToWindow(since, until) {
    go({ since, until, every: "", times: "" });
}

/** @param {string} condition */
export function narrow(condition) {
    go({ and: [...new Set([...view.and, condition])], tab: view.tab === "explain" ? "" : view.tab });
}

/** @param {string} condition */
export function explain(condition) {
    go({ explain: condition, tab: "explain" });
}

/** @param {View} of */
export function pathsOf(of) {
    return of.path.length ? of.path : info.paths;
}

/** @param {string} file @param {string} path */
export function isWithin(file, path) {
    return file === path || file.startsWith(path.endsWith("/") ? path : `${path}/`);
}

/**
 * The fewest paths that take in all the files under these, except for some. A directory stands for its files.
 * @param {string[]} paths @param {string[]} files @param {(file: string) => boolean} isKept @returns {string[]}
 */
export function pathsKeeping(paths, files, isKept) {
    return paths.flatMap((path) => {
        const within = files.filter((file) => isWithin(file, path));
        if (!within.some(isKept)) return [];
        if (within.every(isKept)) return [path];
        const start = path.replace(/\/?$/, "/").length;
        // In a bucket, an object can have the name of a directory, so a slash tells them apart.
        const slash = /^s3:\/\//i.test(path) ? 1 : 0;
        const children = Map.groupBy(within, (file) => file.slice(0, `${file}/`.indexOf("/", start) + slash));
        return [...children].flatMap(([child, under]) => pathsKeeping([child], under, isKept));
    });
}

/** @param {View} of */
export function zoneOf(of) {
    return of.tz || info.zone;
}
