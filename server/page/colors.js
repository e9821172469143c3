// The colours of a field's values. Levels and the classes of statuses always have the same ones.

/** The gravest comes first, and so lies on the axis, where its bars can be compared. */
const LEVELS = ["fatal", "error", "warn", "info", "debug", "trace"];
const STATUS_CLASSES = ["debug", "good", "info", "warn", "error"];
const SHADES = ["", "black 28%", "white 40%", "black 50%", "white 62%"];
const PLAIN_COLORS = 12;

/** @param {string} field @param {string} value @returns {{name: string, rank: number} | null} */
function meaningOf(field, value) {
    const level = LEVELS.findIndex((name) => value.toLowerCase().startsWith(name));
    if (/level|severity/i.test(field) && level >= 0) return { name: LEVELS[level], rank: level };
    if (!/status|response|code/i.test(field) || !/^[1-5]\d\d$/.test(value)) return null;
    return { name: STATUS_CLASSES[Number(value[0]) - 1], rank: 5 - Number(value[0]) };
}

/**
 * Gives each value its colour, and returns them in the order of stacking.
 * @template {Value} V
 * @param {string} field @param {V[]} values the commonest first
 */
export function colored(field, values) {
    /** @type {Record<string, number>} */
    const used = {};
    const ranked = values.map((item) => {
        if (item.value === null) return { ...item, color: field ? "var(--none)" : "var(--info)", rank: Infinity };
        const { name, rank } = meaningOf(field, item.value) ?? { name: "plain", rank: LEVELS.length };
        const nth = (used[name] = (used[name] ?? -1) + 1);
        if (name === "plain") return { ...item, rank, color: `var(--plain-${nth % PLAIN_COLORS})` };
        const shade = SHADES[nth % SHADES.length];
        return { ...item, rank, color: shade ? `color-mix(in oklab, var(--${name}), ${shade})` : `var(--${name})` };
    });
    return ranked.sort((a, b) => a.rank - b.rank);
}
