// Makes elements. Text enters the page only as text nodes, so nothing from a log can become markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

const ICONS = {
    close: "M4 4l8 8M12 4l-8 8",
    exclude: "M8 2a6 6 0 100 12A6 6 0 008 2M5 8h6",
    explain: "M8 2a6 6 0 100 12A6 6 0 008 2M6.2 6.6a1.8 1.8 0 112.7 1.5Q8 8.6 8 9.3M8 11.3v.1",
};

/**
 * A function is a listener for the event of that name, and a name that starts with `--` is a CSS variable.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value === undefined || value === false) continue;
        if (typeof value === "function") element.addEventListener(name, value);
        else if (name.startsWith("--")) element.style.setProperty(name, String(value));
        else element.setAttribute(name, value === true ? "" : String(value));
    }
    fill(element, ...children);
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes or only its class @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
    const all = typeof attributes === "string" ? { class: attributes } : attributes;
    return build(document.createElement(tag), all, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
    return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
    element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** An input, a select or a textarea. */
export const control = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
export const dialog = (/** @type {string} */ id) => /** @type {HTMLDialogElement} */ (byId(id));

/** @param {string} id @param {string} type @param {(event: any) => void} listener */
export function on(id, type, listener) {
    byId(id).addEventListener(type, listener);
    // The page's forms are sent nowhere.
    if (type === "submit") byId(id).addEventListener(type, (event) => event.preventDefault());
}

export const faint = (/** @type {string} */ text) => html("p", "faint", text);
export const actions = (/** @type {Child[]} */ ...buttons) => html("div", "actions", ...buttons);

/** @param {Child} label @param {() => void} click @param {Attributes} attributes */
export function button(label, click, attributes = {}) {
    return html("button", { type: "button", click, ...attributes }, label);
}

/** @param {keyof typeof ICONS} name @param {string} label @param {() => void} click */
export function iconButton(name, label, click) {
    const icon = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
    return button(icon, click, { class: "icon", "aria-label": label, title: label });
}

/** @param {string} text @param {(() => void) | null} remove */
export function chip(text, remove, kind = "chip") {
    const label = html("code", { title: text }, text);
    return html("li", kind, label, remove && iconButton("close", `Remove ${text}`, remove));
}

/** @param {string} id @param {string[][]} choices each a value and its label @param {string} chosen */
export function setChoices(id, choices, chosen = choices[0]?.[0]) {
    fill(byId(id), ...choices.map(([value, label]) => html("option", { value }, label)));
    control(id).value = chosen;
}

/** What stands in the place of a list that is empty. @param {string} title @param {string} advice */
export function emptyState(title, advice) {
    return html("div", "empty", html("h3", {}, title), html("p", {}, advice));
}

/** Notes where the keyboard is, and returns what brings it back there after the content has been replaced. */
export function keepFocus() {
    const focused = document.activeElement;
    const key = focused?.getAttribute("data-key");
    const section = focused?.closest("section");
    return () => {
        if (document.activeElement !== document.body) return;
        const twin = key ? document.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
        const target = focused?.isConnected ? focused : (twin ?? section);
        if (target instanceof HTMLElement) target.focus({ preventScroll: true });
    };
}
