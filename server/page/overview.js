// Asks for a view's one scan, after a quick look at the files has told what can be asked of them.
import { lengthLabel } from "./clock.js";
import { PLACES } from "./expressions.js";
import { count } from "./progress.js";
import { fieldsWords, listWords, overviewWords, TOP } from "./queries.js";
import { NO_STACK, splitOption } from "./view.js";

/**
 * @typedef {{layout: string, fields: Set<string | null>}} Sample what --fields found in one file
 * @typedef {{paths: string[], samples: Sample[], extent: Extent}} Survey
 */

const MAX_SAMPLES = 200;
// In the other layouts it is known whether there is a level, so its lack is no doubt.
const GENERAL_LAYOUTS = ["text", "lines", "syslog", "json", "logfmt", "csv", "tsv"];
const COMPRESSED = /\.(t?gz|t?bz2|t?xz|zst|lz4|lzma|br|z|zip|7z|rar|journal)$/i;

/** Kept so that a view has the same words on Back, which the server remembers. @type {Map<string, Survey>} */
const surveys = new Map();
export const forgetSurveys = () => surveys.clear();
export const knownSurvey = (/** @type {View} */ view) => surveys.get(JSON.stringify(fieldsWords(view)));

/** @param {View} view @param {AbortSignal} signal @returns {Promise<Survey>} */
async function takeSurvey(view, signal) {
    const files = (await count(listWords(view), signal)).files.filter((row) => row.status === "ok");
    const paths = files.map((row) => row.path);
    const step = Math.ceil(files.length / MAX_SAMPLES);
    const some = step > 1 ? paths.filter((_, index) => index % step === 0) : undefined;
    const { groups = [] } = await count(fieldsWords(view, some), signal);
    const samples = [...Map.groupBy(groups, ({ key }) => key[0]).values()].map((rows) => ({
        layout: rows[0].key[1] ?? "",
        fields: new Set(rows.map(({ key }) => key[3])),
    }));
    const bytes = files.reduce((sum, row) => sum + row.counts.bytes, 0);
    const isCompressed = files.some((row) => COMPRESSED.test(row.path));
    return { paths, samples, extent: { files: files.length, bytes: isCompressed ? null : bytes } };
}

/**
 * Files come and go, and one that was empty gets its first times.
 * @param {Survey} survey @param {View} view @param {AbortSignal} signal
 */
async function isCurrent({ samples, extent }, view, signal) {
    if (!samples.some(({ fields }) => fields.has("_time"))) return false;
    const { statuses } = await count(["--total", ...listWords(view)], signal);
    return statuses.ok === extent.files;
}

/** The most telling field that puts no file in doubt. @param {Sample[]} samples */
function usualStack(samples) {
    /** @param {string} field */
    const lacking = (field) => samples.filter(({ fields }) => !fields.has(field));
    const isLevelSafe = lacking("_level").every(({ layout }) => !GENERAL_LAYOUTS.includes(layout));
    if (isLevelSafe && lacking("_level").length < samples.length) return "_level";
    // A file may lack the log's own field if another of its layout has it.
    const levelled = new Set(samples.filter(({ fields }) => fields.has("level")).map(({ layout }) => layout));
    if (samples.length && samples.every(({ layout }) => levelled.has(layout))) return "level";
    if (samples.length && !lacking("status").length) return "status";
    if (samples.length > 1 && samples.length <= TOP) return "_file";
    return samples.some(({ layout }) => layout !== samples[0].layout) ? "_layout" : "";
}

/** @param {View} view @param {Survey} survey @returns {Plan} */
function planOf(view, { samples }) {
    const dated = samples.filter(({ fields }) => fields.has("_time"));
    const timed = view.times !== "ignore" && (dated.length > 0 || view.since !== "" || view.until !== "");
    return { timed, stack: !timed || view.stack === NO_STACK ? "" : view.stack || usualStack(dated) };
}

/** The plan of a view as far as it is known by now. @param {View} view */
export function knownPlan(view) {
    const survey = knownSurvey(view);
    return survey ? planOf(view, survey) : { timed: true, stack: "" };
}

/** An option's value as the server understood it. @param {Result} result @param {string} name */
export function settled(result, name) {
    return result.query.map(splitOption).find((option) => option.name === name)?.value ?? "";
}

/** @param {View} view @param {AbortSignal} signal @returns {Promise<Overview>} */
export async function fetchOverview(view, signal) {
    const kept = knownSurvey(view);
    const survey = kept && (await isCurrent(kept, view, signal)) ? kept : await takeSurvey(view, signal);
    surveys.set(JSON.stringify(fieldsWords(view)), survey);
    const plan = planOf(view, survey);
    const result = await count(overviewWords(view, plan), signal, survey.extent);
    const window = { since: settled(result, "since"), until: settled(result, "until") };
    const places = result.examples?.some((event) => event.server) ? PLACES : ["_file"];
    const fields = [...new Set([...(result.facets ?? []).map((facet) => facet.field), ...places])];
    const isAge = lengthLabel(view.since) !== null;
    return { view: { ...view, ...window }, isAge, plan, result, extent: survey.extent, fields, signal };
}
