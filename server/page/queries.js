// The words of every query that the page asks. All its numbers come from these, so the command gives them too.
import { conditions, hexOf, quoteName } from "./expressions.js";
import { pathsOf, splitOption, zoneOf } from "./view.js";

/** The values of a facet, and the colours of the histogram. */
export const TOP = 12;
export const FIRST_EVENTS = 100;
const CONTEXT = 5;
const WALK_OPTIONS = ["include", "exclude", "exclude-dir", "follow"];
// These change what --fields finds. It refuses conditions and measures.
const READING_OPTIONS = [...WALK_OPTIONS, "member", "encoding", "layout", "log-format", "level-scale", "events-in",
    "separator", "no-header", "no-quotes", "time-field", "time-format", "year"];

/** @param {string} name @param {string} value */
function option(name, value) {
    return value ? [`--${name}=${value}`] : [];
}

/** @param {View} view @param {string[]} names */
function optionsNamed(view, names) {
    return view.option.filter((word) => names.includes(splitOption(word).name));
}

/** @param {View} view @param {string[]} words */
function query(view, words) {
    const filters = [view.filter, ...view.and].flatMap((condition) => option("filter", condition));
    const window = [...option("since", view.since), ...option("until", view.until)];
    return [...view.option, ...filters, ...window, ...words, `--tz=${zoneOf(view)}`, "--", ...pathsOf(view)];
}

/**
 * A histogram leaves out the events that have no time, so the queries that go with it must do the same.
 * @param {View} view @param {Plan} plan @param {string[]} words
 */
function followUp(view, plan, words) {
    const needsTime = plan.timed && !view.since && !view.until;
    return query(view, needsTime ? ["--filter=_time is not null", ...words] : words);
}

/** A name with a comma needs an alias, since --by would split it. @param {string} field @param {number} index */
export function keyName(field, index) {
    return field.includes(",") ? `key${index + 1}` : field;
}

/** @param {string[]} fields */
function byWords(fields) {
    return fields.flatMap((field, index) => {
        const name = keyName(field, index);
        return [...(name === field ? [] : [`--let=${name} = ${quoteName(field)}`]), `--by=${name}`];
    });
}

/** @param {View} view */
export function listWords(view, paths = pathsOf(view)) {
    return ["--list-files", ...optionsNamed(view, WALK_OPTIONS), "--", ...paths];
}

/** @param {View} view */
export function fieldsWords(view, paths = pathsOf(view)) {
    return ["--fields", ...optionsNamed(view, READING_OPTIONS), `--tz=${zoneOf(view)}`, "--", ...paths];
}

/** The one scan that gives the histogram, the facets and the first events. @param {View} view @param {Plan} plan */
export function overviewWords(view, { timed, stack }) {
    const periods = timed ? [`--every=${view.every || "auto"}`] : [];
    // Without a key, --top would choose among the periods.
    const keys = timed && !stack ? [] : [...byWords(timed ? [stack] : []), `--top=${TOP}`];
    const events = [`--${timed ? "last" : "show"}=${FIRST_EVENTS}`, "--with-levels"];
    return query(view, ["--events", ...periods, ...keys, "--facets", ...events]);
}

/** @param {View} view @param {Plan} plan @param {string} field @param {number} count */
export function valuesWords(view, plan, field, count) {
    return followUp(view, plan, ["--events", ...byWords([field]), `--top=${count}`]);
}

/** The next events, and some shown ones again. @param {View} view @param {Example[]} shown @param {number} count */
export function moreEventsWords(view, shown, count) {
    const oldest = shown.at(-1)?.time;
    if (!oldest) return query(view, [`--show=${shown.length + count}`, "--with-levels", "--total"]);
    const ties = shown.filter((event) => event.time === oldest).length;
    return query(view, [`--filter=_time <= "${oldest}"`, `--last=${ties + count}`, "--with-levels", "--no-count"]);
}

/** @param {Example} event */
function placeConditions({ offset, server, path, path_hex, member, member_hex }) {
    const found = [`_offset = ${offset}`];
    if (server) found.push(conditions("_server", { value: server }).is);
    if (member === undefined && !path_hex) return found;
    const inArchive = member === undefined ? "" : hexOf(":") + (member_hex ?? hexOf(member));
    return [...found, conditions("_file", { value: path, value_hex: (path_hex ?? hexOf(path)) + inArchive }).is];
}

/** One event's fields, as facets, and its neighbours. @param {View} view @param {Example} event */
export function eventWords(view, event) {
    // The window lets the time index spare most of the file.
    const since = event.time ?? "";
    const until = since && new Date(Date.parse(since) + 1000).toISOString();
    // A request cannot hold a path that is not UTF-8.
    const path = event.path_hex ? view.path : [event.path];
    const words = ["--facets", "--show=1", `--context=${CONTEXT}`, "--lenient"];
    const option = view.option.filter((word) => word !== "--strict");
    return query({ ...view, option, since, until, path, and: [...view.and, ...placeConditions(event)] }, words);
}

/** @param {View} view */
export function tailWords(view) {
    return query({ ...view, since: "", until: "" }, [`--last=${FIRST_EVENTS}`, "--with-levels"]);
}

/** @param {View} view @param {Plan} plan @param {string[]} words */
export function groupsWords(view, plan, ...words) {
    const table = [...byWords(view.by), "--events", ...view.measure, ...option("sort", view.sort)];
    return followUp(view, plan, [...table, ...words]);
}

/** @param {View} view @param {Plan} plan */
export function explainWords(view, plan) {
    return followUp(view, plan, [`--explain=${view.explain}`]);
}
