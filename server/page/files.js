// The dialog that chooses among the files and directories that are served.
import { button, byId, control, dialog, faint, fill, html, on } from "./dom.js";
import { baseName, number, plural, size, visible } from "./format.js";
import { resultNotices } from "./notices.js";
import { Panel } from "./panel.js";
import { count } from "./progress.js";
import { listWords } from "./queries.js";
import { go, info, isWithin, pathsKeeping, pathsOf, view } from "./view.js";

/** @typedef {{name: string, bytes: number, files: string[], children: Map<string, Entry>}} Entry */

const MAX_CHILDREN = 200;
const FEW_FILES = 30;
const SHORT_PATH = 16;

const panel = new Panel(byId("file-tree"), byId("file-notices"));
/** The size of each file, summed over the servers that have it. @type {Map<string, number>} */
let sizes = new Map();
/** @type {Set<string>} */
let chosen = new Set();
/** @type {Map<HTMLInputElement, Entry>} */
const boxes = new Map();

/** @param {string} name @returns {Entry} */
function newEntry(name) {
    return { name, bytes: 0, files: [], children: new Map() };
}

/** The served paths, each with those of the files that lie under it. @param {string[]} files */
function treeOf(files) {
    const top = newEntry("");
    for (const file of files) {
        const root = info.paths.find((path) => isWithin(file, path)) ?? file;
        let parent = top;
        for (const name of [root, ...file.slice(root.length).split("/").filter(Boolean)]) {
            const entry = parent.children.get(name) ?? newEntry(name);
            parent.children.set(name, entry);
            entry.files.push(file);
            entry.bytes += sizes.get(file) ?? 0;
            parent = entry;
        }
    }
    return top;
}

function showChoice() {
    for (const [box, { files }] of boxes) {
        box.checked = files.every((file) => chosen.has(file));
        box.indeterminate = !box.checked && files.some((file) => chosen.has(file));
    }
    const bytes = [...chosen].reduce((sum, file) => sum + (sizes.get(file) ?? 0), 0);
    fill(byId("file-total"), `${number(chosen.size)} of ${plural(sizes.size, "file")}, ${size(bytes)}`);
    control("files-apply").disabled = !chosen.size;
}

/** @param {Entry} entry @param {boolean} isOpen */
function entryItem(entry, isOpen) {
    const change = () => {
        for (const file of entry.files) chosen[box.checked ? "add" : "delete"](file);
        showChoice();
    };
    const box = html("input", { type: "checkbox", change });
    boxes.set(box, entry);
    const isDirectory = entry.children.size > 0;
    const extent = isDirectory ? `${plural(entry.files.length, "file")}, ${size(entry.bytes)}` : size(entry.bytes);
    const label = html("label", {}, box, html("bdi", {}, visible(entry.name)), " ", html("small", {}, extent));
    if (!isDirectory) return html("li", {}, label);
    const content = html("div");
    /** @param {boolean} open */
    const unfold = (open) => {
        folder.setAttribute("aria-expanded", String(open));
        fill(content, open && entryList(entry));
    };
    const click = () => {
        unfold(!content.hasChildNodes());
        showChoice();
    };
    const folder = button("", click, { class: "fold", "aria-label": `Files in ${visible(entry.name)}` });
    unfold(isOpen);
    return html("li", {}, folder, label, content);
}

/** @param {Entry} parent @returns {HTMLElement} */
function entryList(parent) {
    const entries = [...parent.children.values()];
    const rest = entries.length - MAX_CHILDREN;
    const isOpen = entries.length === 1 || entries.flatMap(({ files }) => files).length <= FEW_FILES;
    const items = entries.slice(0, MAX_CHILDREN).map((entry) => entryItem(entry, isOpen));
    return html("ul", {}, ...items, rest > 0 && html("li", "faint", `Type a name to find the other ${number(rest)}.`));
}

function drawTree() {
    const wanted = control("file-search").value.trim().toLowerCase();
    const files = [...sizes.keys()].filter((file) => file.toLowerCase().includes(wanted));
    boxes.clear();
    fill(panel.content, files.length ? entryList(treeOf(files)) : faint("No files were found."));
    showChoice();
}

/** @param {AbortSignal} signal */
async function listFiles(signal) {
    const result = await count(listWords(view, info.paths), signal);
    sizes = new Map();
    for (const { path, status, counts } of result.files)
        if (status === "ok") sizes.set(path, (sizes.get(path) ?? 0) + counts.bytes);
    chosen = new Set([...sizes.keys()].filter((file) => pathsOf(view).some((path) => isWithin(file, path))));
    fill(panel.notices, ...resultNotices(result));
    drawTree();
}

export function showFilesButton() {
    const paths = pathsOf(view);
    const [first, ...others] = paths.map(baseName);
    const name = paths[0].length <= SHORT_PATH ? paths[0] : first;
    fill(byId("files-label"), visible(name === "." ? "All" : name), others.length > 0 && ` + ${number(others.length)}`);
}

on("open-files", "click", () => {
    control("file-search").value = "";
    control("files-apply").disabled = true;
    dialog("files").showModal();
    panel.load(performance.now(), null, listFiles);
});
on("file-search", "input", drawTree);
on("files-none", "click", () => {
    chosen.clear();
    showChoice();
});
on("files-form", "submit", () => {
    dialog("files").close();
    const path = pathsKeeping(info.paths, [...sizes.keys()], (file) => chosen.has(file));
    go({ path: chosen.size === sizes.size ? [] : path });
});
