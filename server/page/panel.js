// A part of the page that shows the answer to one request at a time. A new request aborts the last, and until it
// is answered the old content is dimmed and out of reach, so that it cannot be taken for the new.
import { fill, keepFocus } from "./dom.js";
import { failureNotice } from "./notices.js";

export class Panel {
    #controller = new AbortController();
    /** @type {string | null} */
    #key = null;

    /** @param {HTMLElement} content @param {HTMLElement} notices */
    constructor(content, notices) {
        this.content = content;
        this.notices = notices;
    }

    /** @param {"loading" | "ready" | "failed" | "idle"} state */
    #enter(state) {
        this.content.dataset.state = state;
        this.content.inert = state === "loading";
    }

    /** Abandons what is shown or under way. */
    forget() {
        this.#controller.abort();
        this.#key = null;
        this.#enter("idle");
        fill(this.notices);
    }

    clear() {
        this.forget();
        fill(this.content);
    }

    /**
     * @param {unknown} key tells requests apart; one that is shown or under way is not made again
     * @param {AbortSignal | null} parent ends the request when what it belongs to is replaced
     * @param {(signal: AbortSignal) => Promise<unknown>} work asks and draws; the signal lasts while that is shown
     */
    async load(key, parent, work) {
        if (JSON.stringify(key) === this.#key) return;
        const restoreFocus = keepFocus();
        this.forget();
        this.#key = JSON.stringify(key);
        const { signal } = (this.#controller = new AbortController());
        parent?.addEventListener("abort", () => this.forget(), { signal });
        this.#enter("loading");
        try {
            await work(signal);
            if (!signal.aborted) this.#enter("ready");
        } catch (error) {
            if (signal.aborted) return;
            this.#key = null;
            this.#enter("failed");
            fill(this.notices, failureNotice(error, () => this.load(key, parent, work)));
        }
        restoreFocus();
    }
}
