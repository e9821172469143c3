// Times and periods in the zone of the view. An instant is in milliseconds since 1970, and a "wall" time is the
// same for what the zone's clock shows, so that the UTC methods of Date can take it apart.

const SECOND = 1000;
const DAY = 86400 * SECOND;
const FIRST_MONDAY = 4 * DAY;
/** @type {Record<string, [word: string, ms: number, months: number]>} */
const UNITS = {
    s: ["second", SECOND, 0], m: ["minute", 60 * SECOND, 0], h: ["hour", 3600 * SECOND, 0], d: ["day", DAY, 0],
    w: ["week", 7 * DAY, 0], mo: ["month", 30 * DAY, 1], y: ["year", 360 * DAY, 12],
};
const LENGTH = /^(\d+)(mo|[smhdwy])$/;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** @param {string} name as `--every` takes it @returns {Period} */
export function periodOf(name) {
    const [, count = "1", unit = "s"] = LENGTH.exec(name) ?? [];
    const [, ms, months] = UNITS[unit];
    return { name, ms: ms * Number(count), months: months * Number(count) };
}

/** The periods among which `--every auto` chooses. */
export const PERIODS = "1s 5s 15s 30s 1m 5m 15m 30m 1h 3h 6h 12h 1d 1mo 3mo 1y".split(" ").map(periodOf);

/** "15m" is "15 minutes", and what is no such length is null. @param {string} name */
export function lengthLabel(name) {
    const [, count, unit] = LENGTH.exec(name) ?? [];
    if (!count) return null;
    return count === "1" ? UNITS[unit][0] : `${count} ${UNITS[unit][0]}s`;
}

/** @param {string} text that ends in an offset such as +05:30, or else is in UTC */
function statedOffset(text) {
    const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):(\d\d)(?::\d\d)?$/.exec(text) ?? [];
    return (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes)) * SECOND;
}

/** @param {number} wall */
export function dateLabel(wall, withYear = true) {
    const date = new Date(wall);
    return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}${withYear ? ` ${date.getUTCFullYear()}` : ""}`;
}

/** @param {number} wall */
export function clockLabel(wall, withSeconds = wall % (60 * SECOND) !== 0) {
    return new Date(wall).toISOString().slice(11, withSeconds ? 19 : 16);
}

export const isMidnight = (/** @type {number} */ wall) => wall % DAY === 0;

/** @param {Period} period @param {number} wall @param {number} later how many periods on */
function wallStart(period, wall, later) {
    if (!period.months) {
        const origin = period.ms % (7 * DAY) ? 0 : FIRST_MONDAY;
        return origin + (Math.floor((wall - origin) / period.ms) + later) * period.ms;
    }
    const date = new Date(wall);
    const index = Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / period.months) + later;
    return Date.UTC(1970, index * period.months - 1970 * 12);
}

export class Clock {
    /** @param {string} zone @param {string} sample a time whose offset serves if the browser lacks the zone */
    constructor(zone, sample = "") {
        this.sample = sample;
        try {
            this.format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
        } catch {
            this.format = null;
        }
    }

    /** @param {number} instant */
    offset(instant) {
        return statedOffset(this.format?.format(instant) ?? this.sample);
    }

    /** @param {number} instant */
    wall(instant) {
        return instant + this.offset(instant);
    }

    /**
     * The start of the period that holds the instant, or of the one after it.
     * @param {Period} period @param {number} instant @param {0 | 1} later
     */
    start(period, instant, later = 0) {
        const offset = this.offset(instant);
        const wall = wallStart(period, instant + offset, later);
        // An hour that the clock repeats is two periods, but a day with such an hour is one.
        const start = period.ms <= 3600 * SECOND ? wall - offset : wall - this.offset(wall - offset);
        return later && start <= instant ? wall - offset : start;
    }

    /** RFC 3339, for --since and its like. @param {number} instant */
    stamp(instant) {
        const offset = this.offset(instant);
        const zone = offset ? (offset < 0 ? "-" : "+") + clockLabel(Math.abs(offset), false) : "Z";
        return new Date(instant + offset).toISOString().replace(/(\.000)?Z$/, zone);
    }

    /** @param {number} instant */
    label(instant) {
        return `${dateLabel(this.wall(instant))}, ${clockLabel(this.wall(instant))}`;
    }

    /** @param {number} from @param {number} until */
    rangeLabel(from, until) {
        const [first, last] = [this.wall(from), this.wall(until)];
        if (isMidnight(first) && isMidnight(last) && last > first)
            return [...new Set([dateLabel(first), dateLabel(last - DAY)])].join(" – ");
        return `${this.label(from)} – ${dateLabel(first) === dateLabel(last) ? clockLabel(last) : this.label(until)}`;
    }
}
