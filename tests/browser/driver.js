// Opens the page in headless Chromium, and reads what it shows.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const axe = require("axe-core");
const { chromium } = require("playwright-core");
const { BUILD, EXAMPLE, atEnd, shell, startWeb } = require("./programs.js");

const PICTURES = path.join(BUILD, "browser");
/** Only a failing test waits this long. */
const PATIENCE_MS = 120_000;

/** It can resolve no name, so that nothing leaves this machine. */
function launch() {
    const executablePath = process.env.CHROMIUM ?? shell("command -v chromium").stdout.trim();
    const args = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    return chromium.launch({ executablePath, args, timeout: PATIENCE_MS });
}

let browser;

/** The tests of a file share one browser, and the file must end with this. */
async function closeBrowser() {
    await (await browser)?.close();
}

/** Waits until no answer is outstanding. */
async function settle(page) {
    await page.waitForFunction(() => {
        const hasStarted = document.getElementById("page").dataset.state !== "idle";
        return hasStarted && !document.querySelector('[data-state="loading"]');
    });
}

/**
 * A page in a browser profile of its own. The test fails if the console shows an error that `expected` does not
 * match. `page.asked` has the words of each query so far.
 */
async function open(t, url, { expected = /^$/, prepare, ...options } = {}) {
    browser ??= launch();
    const context = await (await browser).newContext({ viewport: { width: 1280, height: 800 }, ...options });
    const errors = [];
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => errors.push(error.error().stack));
    context.on("console", (message) => {
        if (message.type() === "error" && !expected.test(message.text())) errors.push(message.text());
    });
    atEnd(t, async () => {
        await context.close();
        assert.deepEqual(errors, []);
    });
    const page = await context.newPage();
    page.asked = [];
    page.on("request", (request) => request.postData() && page.asked.push(request.postDataJSON().words));
    await prepare?.(page);
    await page.goto(url);
    await settle(page);
    return page;
}

/** The page of `hayrake --web WORDS`, which runs in `cwd`. */
async function openWeb(t, words, { cwd = EXAMPLE, ...options } = {}) {
    return open(t, (await startWeb(t, cwd, ...words)).url, options);
}

async function press(scope, name, role = "button") {
    await scope.getByRole(role, { name, exact: true }).click();
    await settle(scope.page?.() ?? scope);
}

async function choose(page, id, value) {
    await page.selectOption(id, value);
    await settle(page);
}

async function submit(page, id, text) {
    await page.fill(id, text);
    await page.press(id, "Enter");
    await settle(page);
}

/** Goes Back, and waits until the page has heard of it. */
async function back(page) {
    await page.evaluate(() => new Promise((resolve) => {
        addEventListener("popstate", () => resolve(), { once: true });
        history.back();
    }));
    await settle(page);
}

function numberIn(text) {
    return Number(/[\d,.]+/.exec(text)[0].replaceAll(",", ""));
}

async function total(page) {
    return numberIn(await page.innerText("#total"));
}

function texts(scope, selector) {
    return scope.locator(selector).allTextContents();
}

/** The label and the count of each element. */
async function counts(scope, selector) {
    const read = (items) => items.map((item) => [item.firstChild.textContent, item.querySelector("b").textContent]);
    return (await scope.locator(selector).evaluateAll(read)).map(([label, count]) => [label, numberIn(count)]);
}

/** A field in the list, opened. */
async function field(page, name) {
    const item = page.locator(".field").filter({ has: page.locator("summary").getByText(name, { exact: true }) });
    if ((await item.getAttribute("open")) === null) await item.locator("summary").first().click();
    await settle(page);
    return item;
}

/** Drags across the histogram, between two fractions of its width. */
async function drag(page, from, to) {
    const { x, y, width, height } = await page.locator("#drawing .rule").first().boundingBox();
    await page.mouse.move(x + from * width, y + height - 40);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + height - 40, { steps: 3 });
    await page.mouse.up();
}

async function shared(page) {
    await press(page, "Share");
    const [link, command] = [await page.inputValue("#share-link"), await page.inputValue("#share-command")];
    await page.keyboard.press("Escape");
    return { link, command };
}

/** Asks axe-core about the page in light and in dark, checks that it fits its width, and leaves pictures. */
async function audit(page, name) {
    fs.mkdirSync(PICTURES, { recursive: true });
    if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
    for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: path.join(PICTURES, `${name}-${colorScheme}.png`), animations: "disabled" });
        const findings = await page.evaluate(async (isDark) => {
            // The rows of a list are alike, and axe-core takes long over each.
            const exclude = [".event:nth-child(n+13)", "tbody tr:nth-child(n+13)", ".field:nth-child(n+13)"];
            const runOnly = isDark ? ["color-contrast"] : undefined;
            const options = { preload: false, resultTypes: ["violations"], runOnly };
            const { violations } = await window.axe.run({ exclude }, options);
            const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
            return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
        }, colorScheme === "dark");
        assert.deepEqual(findings, [], `${name}, ${colorScheme}`);
    }
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.ok(overflow <= 0, `${name} is ${overflow} pixels too wide`);
}

module.exports = {
    audit, back, choose, closeBrowser, counts, drag, field, numberIn, open, openWeb, press, settle, shared, submit,
    texts, total,
};
