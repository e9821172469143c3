// Runs counts, shows how far the latest has come, and lets the user stop them all.
import { fetchFile, stream } from "./api.js";
import { byId, on } from "./dom.js";
import { number, plural, size } from "./format.js";

export class Stopped extends Error {}

/** @type {Map<AbortController, {text: string, fraction?: number}>} */
const running = new Map();

function draw() {
    const latest = [...running.values()].at(-1);
    byId("progress").hidden = !latest;
    byId("progress-text").textContent = latest?.text ?? "";
    if (latest?.fraction) byId("progress-bar").setAttribute("value", String(latest.fraction));
    else byId("progress-bar").removeAttribute("value");
}

/** @param {{files: number, bytes: number}} done @param {Extent} [extent] */
function describe({ files, bytes }, extent) {
    // An explanation reads the files twice, and an archive counts as its members.
    if (!extent || files > extent.files || bytes > (extent.bytes ?? Infinity)) return { text: `Read ${size(bytes)}` };
    if (extent.bytes) return { text: `Read ${size(bytes)} of ${size(extent.bytes)}`, fraction: bytes / extent.bytes };
    const text = `Read ${size(bytes)}, ${number(files)} of ${plural(extent.files, "file")}`;
    return { text, fraction: files / extent.files };
}

/** @template T @param {AbortSignal} signal @param {(signal: AbortSignal, state: object) => Promise<T>} work */
async function stoppable(signal, work) {
    const controller = new AbortController();
    const state = { text: "Reading…" };
    running.set(controller, state);
    draw();
    try {
        return await work(AbortSignal.any([signal, controller.signal]), state);
    } finally {
        running.delete(controller);
        draw();
    }
}

/** @param {string[]} words @param {AbortSignal} signal @param {Extent} [extent] */
export function count(words, signal, extent) {
    return stoppable(signal, (either, state) =>
        stream("count", words, either, (type, done) => {
            if (type === "progress") Object.assign(state, { fraction: 0 }, describe(done, extent));
            draw();
        }),
    );
}

/** @param {string[]} words @param {AbortSignal} signal */
export function countToFile(words, signal) {
    return stoppable(signal, (either) => fetchFile(words, either));
}

on("stop", "click", () => {
    for (const controller of running.keys()) controller.abort(new Stopped());
});
