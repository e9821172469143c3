// Each control of the page, on the example logs, with its numbers checked against the command's.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { after, test } = require("node:test");
const {
    audit, back, choose, closeBrowser, counts, drag, field, numberIn, open, openWeb, press, settle, shared, submit,
    texts, total,
} = require("./driver.js");
const { EXAMPLE, hayrake, shell, startWeb } = require("./programs.js");

const INCIDENT = ["--since=2026-03-01T14:05:00Z", "--until=2026-03-01T14:40:00Z"];
const REFUSED = /status of 400/;

after(closeBrowser);

const ask = (...words) => hayrake(EXAMPLE, "--events", ...words);
const events = (...words) => ask(...words).total.events;
const groups = (...words) => ask(...words).groups.map(({ key, counts }) => [key.at(-1), counts.events]);
const newest = (...words) => ask(...words).examples.map(({ text }) => text).reverse();
const scans = (page) => page.asked.filter((words) => !words.includes("--fields") && !words.includes("--list-files"));

test("the opening view is one scan, and has the command's numbers", async (t) => {
    const page = await openWeb(t, ["web"]);
    assert.equal(scans(page).length, 1);
    assert.equal(await total(page), events("web"));
    assert.match(await page.innerText("#caption"), /^1 Mar 2026, 12:00 – 16:00 UTC · 2 files/);
    assert.equal(await page.locator(".notice").count(), 0);
    assert.deepEqual((await counts(page, "#legend button")).sort(), groups("--by=status", "web").sort());
    assert.deepEqual(await texts(page, ".event .line"), newest("--last=100", "web"));
    await audit(page, "opening");
    for (const facet of ask("--facets", "web").facets) {
        const expected = facet.values.map(({ value, events }) => [value, events]);
        assert.deepEqual(await counts(await field(page, facet.field), ".include"), expected);
    }
    assert.equal(scans(page).length, 1);
});

test("the bars have the heights and the tooltips of the command's periods", async (t) => {
    const page = await openWeb(t, ["app.log"]);
    assert.equal(await page.inputValue("#stack"), "_level");
    const errors = groups("--every=auto", "--where=_level=error", "app.log").map(([, count]) => count);
    const outline = await page.locator(".bars").first().getAttribute("d");
    const heights = [...outline.matchAll(/v([\d.]+)z/g)].map(([, height]) => Number(height));
    const scale = Math.max(...heights) / Math.max(...errors);
    assert.equal(heights.length, errors.length);
    errors.forEach((count, bar) => assert.ok(Math.abs(heights[bar] - count * scale) <= 1.5, `bar ${bar}`));

    await drag(page, 0.635, 0.635);
    assert.equal(await page.innerText("#tooltip p"), "1 Mar 2026, 14:30 – 14:35");
    const expected = groups("--by=_level", "--since=2026-03-01 14:30", "--until=2026-03-01 14:35", "app.log");
    assert.deepEqual((await counts(page, "#tooltip div")).sort(), expected.sort());
    await audit(page, "selection");
});

test("the histogram stacks by any field, with any period, and draws the rarer values as one", async (t) => {
    const page = await openWeb(t, ["web"]);
    await choose(page, "#stack", "client");
    const result = ask("--by=client", "--top=12", "web");
    assert.deepEqual((await counts(page, "#legend button")).sort(), groups("--by=client", "--top=12", "web").sort());
    assert.deepEqual(await counts(page, "#legend .others"), [["(others)", result.other.events]]);
    await drag(page, 0.01, 0.01);
    const bar = (await counts(page, "#tooltip div")).reduce((sum, [, count]) => sum + count, 0);
    assert.equal(bar, events("--until=2026-03-01 12:05", "web"));
    await audit(page, "others");

    await choose(page, "#stack", "-");
    await choose(page, "#every", "1h");
    await drag(page, 0.1, 0.1);
    assert.deepEqual(await counts(page, "#tooltip div"), [["Events", groups("--every=1h", "web")[0][1]]]);

    await choose(page, "#stack", "method");
    await page.locator("#legend button", { hasText: "POST" }).click();
    await settle(page);
    assert.equal(await total(page), events("--where=method=POST", "web"));
});

test("a drag zooms, and Back asks the very same words again", async (t) => {
    const page = await openWeb(t, ["web"]);
    await drag(page, 0.66, 0.53);
    await press(page, "Zoom in");
    assert.equal(await page.innerText("#window-label"), "1 Mar 2026, 14:05 – 14:40");
    assert.equal(await total(page), events(...INCIDENT, "web"));
    await press(page, "Zoom out");
    assert.equal(await total(page), events("--since=2026-03-01 13:47", "--until=2026-03-01 14:58", "web"));

    await back(page);
    await back(page);
    assert.equal(await total(page), events("web"));
    assert.deepEqual(scans(page).slice(3), [scans(page)[1], scans(page)[0]]);

    await page.dblclick("#plot", { position: { x: 50, y: 50 } });
    await settle(page);
    assert.equal(await total(page), events("--until=2026-03-01 12:05", "web"));
});

test("a drag asks what changed, and a finding leads to its events", async (t) => {
    const page = await openWeb(t, ["app.log"]);
    await drag(page, 0.53, 0.66);
    await press(page, "What changed here?");
    const condition = '_time >= "2026-03-01 14:05" and _time < "2026-03-01 14:40"';
    const { selected, findings } = ask(`--explain=${condition}`, "app.log").explain;
    assert.equal(numberIn(await page.innerText(".sides")), selected);
    assert.deepEqual(await texts(page, ".finding code"), findings.map(({ filter }) => filter));
    assert.deepEqual((await texts(page, ".side small")).map(numberIn), findings.flatMap((f) => [f.selected, f.rest]));
    assert.ok(await page.isVisible("#explained"));
    await audit(page, "findings");

    await press(page.locator(".finding").first(), "Show events");
    assert.equal(await total(page), findings[0].selected + findings[0].rest);
    await back(page);
    await press(page.locator(".finding").first(), "Exclude");
    assert.equal(await total(page), events("app.log") - findings[0].selected - findings[0].rest);
    await submit(page, "#explain-text", "items > 1000");
    assert.equal(await page.innerText("#findings h3"), "Nothing to compare");
});

test("a value is included, excluded and explained", async (t) => {
    const page = await openWeb(t, ["web"]);
    await (await field(page, "method")).getByTitle("Keep only method = POST").click();
    await settle(page);
    assert.equal(await total(page), events("--where=method=POST", "web"));
    await press(page, "Exclude status = 200");
    assert.equal(await total(page), events("--where=method=POST", "--where=status!=200", "web"));
    await press(page, 'Remove method = "POST"');
    assert.equal(await total(page), events("--where=status!=200", "web"));
    await press(page, "Explain status = 503");
    const { findings } = ask("--where=status!=200", '--explain=status = "503"', "web").explain;
    assert.ok(findings.length > 0);
    assert.deepEqual(await texts(page, ".finding code"), findings.map(({ filter }) => filter));
});

test("a field is found by name, and shows more values and its range", async (t) => {
    const page = await openWeb(t, ["web"]);
    await page.fill("#field-search", "BYT");
    assert.deepEqual(await texts(page, ".field summary bdi"), ["bytes"]);
    const bytes = await field(page, "bytes");
    const { min, max } = ask("--facets", "web").facets.find((facet) => facet.field === "bytes");
    const range = await texts(bytes, ".range dd");
    assert.deepEqual([range[0], range[3]], [`${min} B`, `${(max / 1024).toFixed(1)} KiB`]);
    await press(bytes, "Show more");
    assert.deepEqual(await counts(bytes, ".include"), groups("--by=bytes", "--top=100", "web"));
});

test("the filter box completes, searches for words, and marks a mistake", async (t) => {
    const page = await openWeb(t, ["web"], { expected: REFUSED });
    await page.keyboard.press("/");
    await page.keyboard.type("met");
    await page.keyboard.press("Tab");
    await page.keyboard.type("= ");
    assert.deepEqual(await texts(page, "#completions code"), ['"GET"', '"POST"']);
    await audit(page, "completions");
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await page.keyboard.type(" and too");
    await page.getByRole("option", { name: "took_ms field" }).click();
    await page.keyboard.type("> 1s");
    assert.equal(await page.inputValue("#filter"), 'method = "POST" and took_ms > 1s');
    await press(page.locator("#filter-form"), "Apply");
    assert.equal(await total(page), events("--where=method=POST", "--where=took_ms>1000", "web"));

    await submit(page, "#filter", "shopapp/7.2");
    assert.equal(await total(page), events("--where=~ShopApp/7\\.2", "web"));

    await submit(page, "#filter", 'path = "é" && status = 500');
    assert.equal(await page.innerText(".notice mark"), "&&");
    assert.equal(await page.getAttribute("#filter", "aria-invalid"), "true");
    assert.ok(await page.isHidden("#total"));
    await audit(page, "mistake");
    await press(page, "Clear the filter");
    assert.equal(await total(page), events("web"));
    assert.equal(await page.inputValue("#filter"), "");
});

test("more events come on scrolling, and one opens to its fields and context", async (t) => {
    const page = await openWeb(t, ["web"]);
    await page.locator("#event-end").scrollIntoViewIfNeeded();
    await page.locator(".event").nth(299).waitFor();
    assert.deepEqual((await texts(page, ".event .line")).slice(0, 300), newest("--last=300", "web"));

    const event = page.locator(".event").nth(9);
    await event.locator("summary").click();
    await settle(page);
    const [{ before, text, after }] = ask("--last=10", "--context=5", "web").examples;
    const textsOf = (neighbours) => neighbours.map((neighbour) => neighbour.text);
    assert.deepEqual(await texts(event, ".context pre"), [...textsOf(before), text, ...textsOf(after)]);
    const names = await texts(event, ".pairs dt");
    const [{ fields }] = ask("--last=10", `--columns=${names}`, "web").examples;
    assert.deepEqual(await texts(event, ".pairs .text"), Object.values(fields));
    await audit(page, "event");
    await event.getByTitle("Keep only client").click();
    await settle(page);
    assert.equal(await total(page), events(`--where=client=${fields.client}`, "web"));
});

test("the table of groups takes measures, sorts and downloads", async (t) => {
    const page = await openWeb(t, ["web"]);
    const shown = async () => (await texts(page, "tbody td:not(.share)")).map((text) => text.replaceAll(",", ""));
    const cells = (...words) => ask(...words, "web").groups.flatMap(({ key, counts }) => [
        ...key, ...Object.values(counts).map(String),
    ]);
    await press(page, "Groups", "tab");
    assert.deepEqual(await shown(), cells("--by=status"));

    await choose(page, "#group-key", "path");
    await choose(page, "#group-key", "method");
    await page.selectOption("#measure-kind", "--percentile=99:");
    await page.selectOption("#measure-field", "took_ms");
    await press(page, "Add");
    await page.selectOption("#measure-kind", "--measure=");
    await submit(page, "#measure-text", "bad = count_if(status >= 500)");
    await page.selectOption("#measure-kind", "--having=");
    await submit(page, "#measure-text", "events > 2900");
    const words = ["--by=path,method", "--percentile=99:took_ms", "--measure=bad = count_if(status >= 500)"];
    await press(page, "p99:took_ms");
    assert.deepEqual(await shown(), cells(...words, "--having=events > 2900", "--sort=p99:took_ms"));
    await audit(page, "groups");
    await press(page, "Remove having events > 2900");
    await press(page, "path");
    assert.deepEqual(await shown(), cells(...words, "--sort=path:asc"));

    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);
    const { command } = await shared(page);
    const expected = shell(command.replace(" -- ", " --format=csv -- "), EXAMPLE).stdout;
    assert.match(expected, /^path,method,events,p99:took_ms,bad\n\/,GET,/);
    assert.equal(fs.readFileSync(await download.path(), "utf8"), expected);

    await press(page, "/cart");
    assert.equal(await total(page), events("--where=path=/cart", "web"));
});

test("a long table shows its first groups, the others as one, and more on request", async (t) => {
    const page = await openWeb(t, ["--by=client", "--sum=bytes", "web"]);
    const result = ask("--by=client", "--top=100", "web");
    assert.equal(await page.locator("tbody tr").count(), 100);
    assert.equal(numberIn(await page.innerText("tfoot td")), result.other.events);
    await press(page, "Show up to 1,000 groups");
    assert.equal(await page.locator("tbody tr").count(), result.group_count);
});

test("files and directories are chosen", async (t) => {
    const page = await openWeb(t, ["."]);
    const pick = async (change) => {
        await page.click("#open-files");
        await settle(page);
        await change();
        await press(page.locator("#files"), "Apply");
    };
    assert.equal(await total(page), events("."));
    await pick(async () => {
        await page.getByLabel("app.log").uncheck();
        await audit(page, "files");
    });
    assert.equal(await total(page), events("web"));
    assert.match(page.asked.at(-1).at(-1), /\/web$/);
    await pick(async () => {
        await press(page, "Choose none");
        await page.fill("#file-search", ".gz");
        await page.getByRole("checkbox").first().check();
    });
    assert.equal(await total(page), events("web/access.log.1.gz"));
});

test("a window and a zone are chosen, and an empty result says how to go on", async (t) => {
    const page = await openWeb(t, ["web"], { timezoneId: "America/Denver" });
    await page.click("#open-window");
    await page.fill("#since", "2026-03-01 19:35");
    await page.fill("#until", "2026-03-01 20:10");
    await audit(page, "window");
    await submit(page, "#zone", "Asia/Kolkata");
    assert.equal(await total(page), events(...INCIDENT, "web"));
    assert.match(await page.locator(".event time").first().innerText(), /^2026-03-01 20:09:5\d$/);
    assert.ok((await texts(page, "#drawing text")).includes("19:45"));

    await page.click("#open-window");
    await page.fill("#since", "");
    await submit(page, "#until", "2020-01-01");
    assert.equal(await page.innerText("#event-end h3"), "No events");
    await audit(page, "empty");
    await press(page, "Show all the time");
    assert.equal(await total(page), events("web"));
});

test("the options of --web are the opening view, and those with no control can be edited", async (t) => {
    const words = [...INCIDENT, "--by=method", "--where=status=503", "--let=slow = took_ms > 5100", "web"];
    const page = await openWeb(t, words);
    assert.deepEqual(await counts(page, "#legend button"), groups(...words));
    await press(page, "Options");
    assert.equal(await page.inputValue("#options-text"), "--where='status=503'\n--let='slow = took_ms > 5100'");
    await audit(page, "options");
    await page.fill("#options-text", "--where 'path");
    await press(page.locator("#options"), "Apply");
    assert.equal(await page.$eval("#options-text", (text) => text.validationMessage), "A quote is not closed.");
    await page.fill("#options-text", `--where "path=/cart" --include '*.log'`);
    await press(page.locator("#options"), "Apply");
    assert.equal(await total(page), events(...INCIDENT, "--where=path=/cart", "--include=*.log", "web"));
    await press(page, "Remove --include='*.log'");
    assert.equal(await total(page), events(...INCIDENT, "--where=path=/cart", "web"));
});

test("a view is shared as a link and as a command, and neither has the token", async (t) => {
    const { url } = await startWeb(t, EXAMPLE, "web");
    const token = url.split("#token=")[1];
    const page = await open(t, url, { permissions: ["clipboard-read", "clipboard-write"] });
    assert.equal(page.url(), url.split("#")[0]);
    await submit(page, "#filter", "path != '/' and agent ~ \"^Moz\"");
    await press(page, "Exclude status = 200");
    await press(page, "Share");
    await press(page, "Copy link");
    await page.getByText("The link is copied.").waitFor();
    const link = await page.evaluate(() => navigator.clipboard.readText());
    await audit(page, "share");
    await press(page.locator("#share"), "Close");

    const { command } = await shared(page);
    assert.ok(token && !link.includes(token) && !command.includes(token));
    const result = JSON.parse(shell(command.replace(" -- ", " --format=json -- "), "/").stdout);
    assert.equal(result.total.events, await total(page));
    assert.deepEqual(result.examples.map(({ text }) => text).reverse(), await texts(page, ".event .line"));

    const tab = await page.context().newPage();
    await tab.goto(link);
    await settle(tab);
    assert.equal(await total(tab), result.total.events);
    assert.equal(await tab.inputValue("#filter"), await page.inputValue("#filter"));
});

test("copying works where the browser has no clipboard API", async (t) => {
    const prepare = (page) => page.addInitScript(() => delete Navigator.prototype.clipboard);
    const page = await openWeb(t, ["app.log"], { prepare });
    await press(page, "Share");
    await press(page, "Copy command");
    await page.getByText("The command is copied.").waitFor();
    const command = await page.inputValue("#share-command");
    await page.keyboard.press("Escape");
    await page.press("#filter", "ControlOrMeta+v");
    assert.equal(await page.inputValue("#filter"), command);
});

test("the keyboard zooms, opens events and changes tabs, and keeps its place", async (t) => {
    const page = await openWeb(t, ["web"]);
    const keys = async (...names) => {
        for (const name of names) await page.keyboard.press(name);
        await settle(page);
    };
    const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.title);
    await keys("/", "Tab", "Tab", "Tab", "Tab");
    assert.equal(await focused(), "plot");
    await keys("Home", "ArrowRight", "Shift+ArrowRight", "Enter");
    assert.equal(await total(page), events("--since=2026-03-01 12:05", "--until=2026-03-01 12:15", "web"));
    await keys("-");
    assert.equal(await total(page), events("--until=2026-03-01 12:20", "web"));
    await keys("End", "e");
    assert.match(await page.inputValue("#explain-text"), /and _time < "2026-03-01T12:20:00Z"$/);

    await page.focus("#tab-explain");
    await keys("ArrowLeft", "ArrowLeft", "Enter", "Tab", "ArrowDown", "Enter");
    assert.equal(await page.locator(".event:nth-child(2)[open] .context").count(), 1);
    await page.getByTitle("Keep only method = GET").first().focus();
    await keys("Enter");
    assert.equal(await total(page), events("--until=2026-03-01 12:20", "--where=method=GET", "web"));
    assert.match(await focused(), /^(fields|Keep only method = GET)$/);
    await keys("?");
    assert.ok(await page.isVisible("#help"));
    await audit(page, "help");
});

test("every tab fits a phone, and a tap selects a bar", async (t) => {
    const page = await openWeb(t, ["app.log"], { viewport: { width: 375, height: 900 }, hasTouch: true });
    await page.tap("#plot", { position: { x: 200, y: 60 } });
    await audit(page, "phone");
    await press(page, "What changed here?");
    assert.match(await page.innerText(".sides"), /^This holds for \d+ events/);
    await audit(page, "phone-findings");
    await press(page, "Groups", "tab");
    await page.tap("#fields-fold > summary");
    await audit(page, "phone-fields");
    await press(page, "Exclude _level = info");
    assert.equal(await total(page), events("--where=_level!=info", "app.log"));
});
