// The HTTP API. A request that fails throws an ApiError, and one that is aborted throws its signal's reason.
import { token } from "./token.js";

/** The status of a request that got no whole answer. */
export const LOST = 0;

export class ApiError extends Error {
    /** @param {number} status @param {{error?: string, mark?: string}} body */
    constructor(status, { error, mark } = {}) {
        super(error ?? `the server answered with status ${status}`);
        this.status = status;
        this.mark = mark;
    }
}

/** @template T @param {Promise<T>} step @param {AbortSignal} signal */
async function overNetwork(step, signal) {
    const outcome = await step.catch(() => null);
    signal.throwIfAborted();
    if (outcome === null) throw new ApiError(LOST);
    return outcome;
}

/** @param {string} name @param {AbortSignal} signal @param {string[]} [words] */
async function request(name, signal, words, accept = "*/*") {
    // A header holds bytes, one to a character.
    const credentials = String.fromCharCode(...new TextEncoder().encode(token));
    const headers = new Headers({ Accept: accept, "Content-Type": "application/json" });
    if (token) headers.set("Authorization", `Bearer ${credentials}`);
    const post = words && { method: "POST", body: JSON.stringify({ words }) };
    const response = await overNetwork(fetch(`api/v1/${name}`, { ...post, headers, signal }), signal);
    if (response.ok) return response;
    // A proxy's own error is no JSON.
    const body = await response.json().catch(() => ({}));
    signal.throwIfAborted();
    throw new ApiError(response.status, body);
}

/** @param {AbortSignal} signal @returns {Promise<Info>} */
export async function fetchInfo(signal) {
    return overNetwork((await request("info", signal)).json(), signal);
}

/** @param {string[]} words @param {AbortSignal} signal */
export async function fetchFile(words, signal) {
    return overNetwork((await request("count", signal, words)).blob(), signal);
}

/** @param {Response} response @param {AbortSignal} signal */
async function* linesOf(response, signal) {
    const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
        const { value, done } = await overNetwork(reader.read(), signal);
        if (done) return;
        const lines = value.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        yield* lines;
    }
}

/**
 * Passes on the server-sent events of a query, and returns its result. EventSource cannot send the token.
 * @param {"count" | "tail"} name @param {string[]} words @param {AbortSignal} signal
 * @param {(type: string, data: any) => void} onEvent
 * @returns {Promise<Result>}
 */
export async function stream(name, words, signal, onEvent) {
    const response = await request(name, signal, words, "text/event-stream");
    let [type, data] = ["", ""];
    for await (const line of linesOf(response, signal)) {
        signal.throwIfAborted();
        if (line.startsWith("event:")) type = line.slice("event:".length).trim();
        else if (line.startsWith("data:")) data += line.slice("data:".length);
        else if (line === "" && (type || data)) {
            const body = JSON.parse(data.trim() || "{}");
            if (type === "result") return body;
            if (type === "error") throw new ApiError(body.status, body);
            onEvent(type, body);
            [type, data] = ["", ""];
        }
    }
    throw new ApiError(LOST);
}
