// The types that the modules share. This file is no module, so the type checker, which alone reads it, knows its
// names everywhere. The shapes of the server's answers come first, and docs/results.md describes them.

/**
 * @typedef {{paths: string[], command: string[], words: string[], zone: string}} Info
 * @typedef {number | string | boolean | string[] | null} Figure
 * @typedef {Record<string, Figure> & {events: number}} Counts
 * @typedef {{path: string, member?: string, server?: string, path_hex?: string, member_hex?: string}} Source
 * @typedef {Source & {status: string, detail?: string, counts: Record<string, number>}} Row
 * @typedef {{key: (string | null)[], key_hex?: (string | null)[], counts: Counts}} Group
 * @typedef {{value: string | null, value_hex?: string | null}} Value
 * @typedef {Value & {events: number}} CountedValue
 * @typedef {{field: string, events?: number, distinct: number | null, values: CountedValue[] | null,
 *     min?: number, p50?: number, p99?: number, max?: number, unit?: string}} Facet
 * @typedef {{offset: number, line?: number, text: string}} Neighbour
 * @typedef {Source & Neighbour & {time?: string, level?: string, before?: Neighbour[], after?: Neighbour[]}} Example
 * @typedef {{filter: string, selected: number, rest: number, new?: boolean, gone?: boolean}} Finding
 * @typedef {{selected: number, rest: number, findings: Finding[]}} Explanation
 * @typedef {{measures: string[], query: string[], files: Row[], total: Counts, statuses: Record<string, number>,
 *     complete: boolean, warnings?: string[], unknown_fields?: string[], groups?: Group[], group_count?: number,
 *     other?: Counts, other_by_period?: Group[], period?: string, facets?: Facet[], examples?: Example[],
 *     explain?: Explanation}} Result
 *
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {typeof import("./view.js").view} View
 * @typedef {{timed: boolean, stack: string}} Plan whether a view goes by time, and the field of its colours
 * @typedef {{files: number, bytes: number | null}} Extent what a scan will read; compressed files have no known size
 * @typedef {{name: string, months: number, ms: number}} Period a period of months has about that many `ms`
 * @typedef {{from: number, until: number}} Span
 * @typedef {CountedValue & {label: string, color: string, bars: Map<number, number>, isOthers?: boolean}} Series
 * @typedef {Span & {clock: import("./clock.js").Clock, period: Period, series: Series[]}} Histogram
 *
 * @typedef {object} Overview the answer to a view's one scan
 * @property {View} view with its window as the server settled it, so that further queries see the same events
 * @property {boolean} isAge whether the window was given as a length, such as 15m
 * @property {Plan} plan
 * @property {Result} result
 * @property {Extent} extent
 * @property {string[]} fields
 * @property {AbortSignal} signal aborted once another overview is asked for
 */
