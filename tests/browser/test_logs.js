// The page on logs that are hostile, large, mixed, without times, or growing.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { after, test } = require("node:test");
const {
    audit, back, choose, closeBrowser, counts, drag, field, openWeb, press, settle, shared, submit, texts, total,
} = require("./driver.js");
const { START, directory, hayrake, jsonLines, shell } = require("./programs.js");

const MARKUP = "<img src=x onerror=alert(1)><b id=taken>";

after(closeBrowser);

async function openLogs(t, files, ...words) {
    const cwd = directory(t, files);
    return { cwd, page: await openWeb(t, [...words, "."], { cwd }) };
}

/** What the copied command counts when sh runs it. */
async function totalOfCommand(page) {
    const { command } = await shared(page);
    assert.doesNotMatch(command, /[^\P{Cc}\n]|\p{Bidi_Control}/u);
    return JSON.parse(shell(command.replace(" -- ", " --format=json -- "), "/").stdout).total.events;
}

/** Clicks each value of a field, which must give the count beside it. */
async function checkValues(page, name, withCommand) {
    const all = await total(page);
    const shown = await counts(await field(page, name), ".include");
    for (const [index, [label, count]] of shown.entries()) {
        for (const [button, expected] of [[0, count], [1, all - count]]) {
            await (await field(page, name)).locator(".value").nth(index).locator("button").nth(button).click();
            await settle(page);
            assert.equal(await total(page), expected, `${name}: ${label}`);
            if (withCommand && button === 0) assert.equal(await totalOfCommand(page), expected, `${name}: ${label}`);
            await back(page);
        }
    }
    return shown.map(([label]) => label);
}

test("a click on any value gives the count beside it, in the page and in a shell", async (t) => {
    const fields = {
        quotes: ['a"b', "back\\", "'$(echo no)`echo no`", "", " a "],
        numbers: ["200", "200.0", "2e2", "null", "5xx"],
        controls: ["a\nb", "a\u0000b", "\u001b[2J", "\u202egnp.exe", "BAD"],
        lists: ["a", ["a", "b"], "502", "502, 200", "é"],
        addresses: ["::1", "0:0:0:0:0:0:0:1", "10.0.0.0/8", "10.1.1.1", "10_1%"],
    };
    const make = (i) => Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, values[i % 6]]));
    const parts = jsonLines(33, make).split("BAD").map((part) => Buffer.from(part));
    const log = Buffer.concat(parts.flatMap((part) => [Buffer.from([0x62, 0xff]), part]).slice(1));
    const { page } = await openLogs(t, { "a.jsonl": log });
    const labels = {};
    for (const name of Object.keys(fields))
        labels[name] = await checkValues(page, name, name === "quotes" || name === "controls");
    assert.deepEqual(labels.controls.sort(), ["\\u202egnp.exe", "\\x1b[2J", "a\\nb", "a\\x00b", "b\\xff"]);
    assert.deepEqual(Object.values(labels).map(({ length }) => length), [5, 5, 5, 5, 5]);
});

test("a field of any name can be filtered, stacked and grouped", async (t) => {
    const names = ["a`b\\", "c, d", "and", "1", "__proto__", MARKUP];
    const make = (i) => Object.fromEntries(names.map((name, n) => [name, i <= n ? "v" : undefined]));
    const { page } = await openLogs(t, { "a.jsonl": jsonLines(9, make) });
    await press(page, "Groups", "tab");
    for (const [n, name] of names.entries()) {
        await choose(page, "#stack", name);
        const expected = [["v", n + 1], ["(none)", 8 - n]];
        assert.deepEqual(await counts(page, "#legend button"), expected, name);
        assert.deepEqual((await texts(page, "tbody td:nth-child(2)")).map(Number).sort(), [n + 1, 8 - n].sort(), name);
        await page.locator("#legend button").nth(n % 2).click();
        await settle(page);
        assert.equal(await total(page), expected[n % 2][1], name);
        await back(page);
    }
});

test("hostile text in values, keys and file names stays text everywhere", async (t) => {
    const make = (i) => ({ [MARKUP]: i < 150 ? MARKUP : "W".repeat(2000), side: i < 150, "k\u202e": "\u202e\u001b" });
    const log = jsonLines(300, make).replaceAll("\\u001b", "\\u001b\u0085");
    const files = { [`${MARKUP}'\u202e\u001b.log`]: log, [`-${MARKUP}[1]*.gz`]: Buffer.from("1f8b0800", "hex") };
    const { page } = await openLogs(t, files);
    const check = async (selector) => {
        assert.ok((await texts(page, selector)).join().includes(MARKUP), selector);
        assert.equal(await page.locator("#taken, main img, dialog img").count(), 0);
        assert.doesNotMatch(await page.textContent("body"), /[^\P{Cc}\n]|\p{Bidi_Control}/u);
    };
    await check(".notice");
    await choose(page, "#stack", MARKUP);
    await page.locator(".event summary").first().click();
    await settle(page);
    await drag(page, 0.1, 0.1);
    for (const selector of ["#legend", "#tooltip", "#field-list", ".line", ".pairs", ".detail h3"])
        await check(selector);
    await audit(page, "hostile");
    await press(page, "Leave this file out");
    assert.equal(await page.locator(".notice").count(), 0);
    await check("#chips");
    await press(page, "Groups", "tab");
    await check("table");
    await press(page, "Explain", "tab");
    await submit(page, "#explain-text", "side");
    await check("#findings");
    await page.click("#open-files");
    await settle(page);
    await check("#file-tree");
    await page.keyboard.press("Escape");
    assert.deepEqual(await checkValues(page, "_file", true), [`${MARKUP}'\\u202e\\x1b.log`]);
    await page.setViewportSize({ width: 375, height: 800 });
    await audit(page, "phone-hostile");
});

test("an event opens in an archive, and in a file whose name is not UTF-8", async (t) => {
    const log = (name, ts) => jsonLines(1, () => ({ name, ts }));
    const cwd = directory(t, { a: log("a", START), b: log("b", START), c: log("c", START + 1) });
    assert.equal(shell("tar czf logs.tgz a b && rm a b && mv c \"$(printf 'c\\377')\"", cwd).status, 0);
    const page = await openWeb(t, ["."], { cwd });
    for (const summary of await page.locator(".event summary").all()) await summary.click();
    await settle(page);
    assert.deepEqual(await texts(page, '.pairs [title^="Keep only name"] .text'), ["c", "b", "a"]);
});

test("a table without times has no histogram, and is complete", async (t) => {
    const rows = Array.from({ length: 250 }, (_, i) => `${i},${i % 3 ? "tea" : "coffee"}`);
    const { page } = await openLogs(t, { "orders.csv": `id,drink\n${rows.join("\n")}\n` });
    assert.equal(await page.locator(".notice").count(), 0);
    assert.ok(await page.isHidden("#plot"));
    assert.deepEqual(await checkValues(page, "drink"), ["tea", "coffee"]);
    await audit(page, "table");
    await page.locator("#event-end").scrollIntoViewIfNeeded();
    await page.getByText("No more events").waitFor();
    assert.deepEqual(await texts(page, ".event .line"), rows);
});

test("an incomplete result says so first, with the files, the cause and ways on", async (t) => {
    const files = { "app.jsonl": jsonLines(40, () => ({ level: "info" })), README: "Logs lie here.\nRead them.\n" };
    const { page, cwd } = await openLogs(t, files);
    const [row] = hayrake(cwd, "--every=auto", "--by=_level", ".").files;
    assert.equal(await page.innerText(".notice li"), `README\nin doubt: ${row.detail}`);
    assert.match(await page.innerText("#total"), /^40 events\s*incomplete$/);
    assert.ok((await page.locator(".notice").boundingBox()).y < (await page.locator("#total").boundingBox()).y);
    await audit(page, "incomplete");
    for (const [way, events] of [["Leave this file out", 40], ["Count what can be read", 40], ["Ignore times", 42]]) {
        await press(page, way);
        assert.equal(await page.innerText("#total"), `${events} events`, way);
        await back(page);
    }
    await press(page, "Count what can be read");
    await page.click(".warnings summary");
    assert.match(await page.innerText(".warnings ul"), /README: no times were found/);
    // The table must leave out the events with no time, as the histogram does.
    await press(page, "Groups", "tab");
    assert.equal(await page.innerText("tfoot td"), "40");
});

test("a misspelt field is incomplete, and the nearest name is offered", async (t) => {
    const { page } = await openLogs(t, { "a.jsonl": jsonLines(5, () => ({ status: 200 })) });
    await submit(page, "#filter", "statsu = 200");
    assert.match(await page.innerText(".notice.doubt"), /no event has the field 'statsu'.*'status'/);
});

test("the last hour ends now, and Refresh counts what has been added", async (t) => {
    const log = (age) => jsonLines(3, () => ({ ts: Math.floor(Date.now() / 1000) - age }));
    const { page, cwd } = await openLogs(t, { "a.jsonl": log(7200) + log(1800) });
    await page.click("#open-window");
    await press(page, "Last hour");
    assert.equal(await page.innerText("#window-label"), "Last hour");
    assert.equal(await total(page), 3);
    await drag(page, 0.95, 0.95);
    assert.match(await page.innerText("#tooltip"), /No events$/);
    fs.appendFileSync(`${cwd}/a.jsonl`, log(60));
    await press(page, "Refresh");
    assert.equal(await total(page), 6);
});

test("the bars are the command's periods across a change of the clock, at any scale", async (t) => {
    const change = Date.parse("2026-10-25T01:00:00Z") / 1000;
    const steps = { seconds: 1, hours: 900, halves: 4 * 3600, days: 12 * 3600, months: 10 * 86400 };
    const log = (step) => jsonLines(101, (i) => ({ ts: change + (i - 50) * step }));
    const cwd = directory(t, Object.fromEntries(Object.entries(steps).map(([name, step]) => [name, log(step)])));
    for (const name of Object.keys(steps)) {
        const page = await openWeb(t, ["--tz=Europe/Paris", name], { cwd });
        const periods = hayrake(cwd, "--tz=Europe/Paris", "--every=auto", name).groups;
        await page.focus("#plot");
        const shown = await page.evaluate((count) => Array.from({ length: count }, () => {
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
            return Number(document.querySelector("#tooltip b")?.textContent);
        }), periods.length);
        assert.deepEqual(shown, periods.map(({ counts }) => counts.events), name);
    }
});

test("a field with very many values loads them when it is opened", async (t) => {
    const log = jsonLines(100_200, (i) => ({ id: i < 100 ? `often${i % 3}` : `r${i}` }));
    const { page, cwd } = await openLogs(t, { "a.jsonl": log });
    const before = page.asked.length;
    const expected = hayrake(cwd, "--by=id", "--top=5", ".").groups.map(({ key, counts }) => [key[0], counts.events]);
    assert.deepEqual(await counts(await field(page, "id"), ".include"), expected);
    assert.equal(page.asked.length, before + 1);
});

test("the page stays small with thousands of files, fields and events", async (t) => {
    const log = (n) => [`${n}.jsonl`, jsonLines(2, () => ({ ts: START + (n % 7), [`field${n % 600}`]: n }))];
    const { page } = await openLogs(t, Object.fromEntries(Array.from({ length: 1500 }, (_, n) => log(n))));
    assert.equal(await total(page), 3000);
    assert.equal(await page.locator(".field").count(), 100);
    await page.click("#open-files");
    await settle(page);
    assert.equal(await page.getByRole("checkbox").count(), 201);
    await page.keyboard.press("Escape");
    await page.waitForFunction(() => {
        scrollTo(0, document.body.scrollHeight);
        return document.getElementById("event-end").textContent.includes("stops");
    });
    assert.equal(await page.locator(".event").count(), 1500);
    await press(page, "Go on from here");
    assert.ok((await total(page)) >= 1500 && (await total(page)) < 3000);
});

test("the live tail shows new events that pass the filter, pauses, and keeps only the latest", async (t) => {
    const log = (count, name) => jsonLines(count, (i) => ({ level: i % 2 ? "info" : "error", name: `${name}${i}` }));
    const { page, cwd } = await openLogs(t, { "a.jsonl": log(4, "old") }, "--filter=_level = error");
    const names = async () => (await texts(page, "#tail-list .line")).map((text) => JSON.parse(text).name);
    const arrival = (name) => page.locator("#tail-list .line", { hasText: `"${name}"` }).waitFor();
    await press(page, "Live tail", "tab");
    await page.locator("#tail-state.live").waitFor();
    fs.appendFileSync(`${cwd}/a.jsonl`, log(4, "new"));
    await arrival("new2");
    assert.deepEqual(await names(), ["new2", "new0", "old2", "old0"]);
    await audit(page, "tail");

    await page.locator("#tail-list summary").first().click();
    await page.locator("#tail-list").getByTitle("Keep only name = new2").waitFor();
    fs.appendFileSync(`${cwd}/a.jsonl`, log(4, "held"));
    await page.getByText("Paused, with 2 events waiting").waitFor();
    assert.equal((await names()).length, 4);
    await press(page, "Resume");
    fs.appendFileSync(`${cwd}/a.jsonl`, log(4000, "flood"));
    await arrival("flood3998");
    assert.deepEqual(await names(), Array.from({ length: 500 }, (_, i) => `flood${3998 - 2 * i}`));
});

test("further events, and an opened one, say that their file has gone", async (t) => {
    const cwd = directory(t, { "a.jsonl": jsonLines(250, () => ({})) });
    const [named, walked] = [await openWeb(t, ["a.jsonl"], { cwd }), await openWeb(t, ["."], { cwd })];
    const toEnd = async (page) => {
        await page.locator("#event-end").scrollIntoViewIfNeeded();
        await page.getByText("Show more events").waitFor({ state: "detached" });
        await settle(page);
    };
    fs.renameSync(`${cwd}/a.jsonl`, `${directory(t, {})}/a.jsonl`);
    await walked.locator(".event summary").first().click();
    await settle(walked);
    assert.match(await walked.innerText(".detail"), /^This result is incomplete\s+a\.jsonl\s+unreadable/);
    await toEnd(walked);
    assert.equal(await walked.innerText("#event-end"), "The files have changed, so press Refresh.");

    await toEnd(named);
    assert.match((await texts(named, "#event-notices")).join(), /^This result is incomplete.*unreadable/);
    fs.writeFileSync(`${cwd}/a.jsonl`, jsonLines(250, () => ({})));
    await press(named, "Try again");
    assert.equal(await named.locator(".event").count(), 250);
    assert.equal(await named.innerText("#event-end"), "No more events");
});

test("each tab is marked if it is incomplete, and gives a cause that is its own", async (t) => {
    const lines = (level) => jsonLines(4, (i) => ({ level, size: i ? i : "12 KB" }));
    const { page } = await openLogs(t, { "a.jsonl": lines("info") + lines(40) }, "--by=_level");
    assert.equal(await page.innerText("#event-end"), "No more events could be read");
    await press(page, "Explain", "tab");
    await submit(page, "#explain-text", "_level = info");
    assert.match(await page.innerText(".sides"), /incomplete$/);
    await press(page, "Groups", "tab");
    assert.match(await page.innerText("tfoot th"), /^Total\s*incomplete$/);
    assert.equal(await page.innerText("#group-notices"), "");
    await choose(page, "#group-key", "level");
    await press(page, "Remove _level");
    await page.selectOption("#measure-field", "size");
    await press(page, "Add");
    assert.match(await page.innerText("#group-notices"), /^This result is incomplete.*size/s);
});

test("the tail says in the open that events may be missing", async (t) => {
    const { page, cwd } = await openLogs(t, { "a.jsonl": jsonLines(20, () => ({})) });
    await press(page, "Live tail", "tab");
    await page.locator("#tail-state.live").waitFor();
    fs.writeFileSync(`${cwd}/a.jsonl`, jsonLines(1, () => ({ after: "truncation" })));
    const warning = page.locator("#tail-notices li", { hasText: "a.jsonl" }).first();
    await warning.waitFor({ state: "attached" });
    assert.ok(await warning.isVisible());
});

test("a click leaves out the lists and the spellings that are too rare to be shown", async (t) => {
    const rare = [["a", "b"], "502, 200", "::ffff:10.0.0.1", "[::1]"];
    const common = ["a", "502", "10.0.0.1", "::1", ..."cdefghijk"];
    const log = jsonLines(56, (i) => ({ level: "info", x: rare[i] ?? common[i % common.length] }));
    const { page } = await openLogs(t, { "a.jsonl": log });
    assert.deepEqual((await checkValues(page, "x")).slice(0, 4), ["10.0.0.1", "502", "::1", "a"]);
    await press(page, "Exclude x = a");
    assert.deepEqual(await texts(page, "#chips code"), ['not (x = "a")']);
});

test("a directory that fills and grows leaves nothing stale in the next answer", async (t) => {
    const log = (count, make) => jsonLines(count, (i) => ({ level: "info", ...make(i) }));
    const { page, cwd } = await openLogs(t, {});
    assert.match(await page.innerText("#caption"), /^0 files/);
    fs.writeFileSync(`${cwd}/a.jsonl`, log(20, (i) => ({ id: `n${i}`, seldom: i ? undefined : "once" })));
    await submit(page, "#filter", "_level = info");
    assert.match(await page.innerText("#caption"), /^1 Mar 2026.* 1 file /);
    const hintOf = async (name) => (await field(page, name)).locator("summary small").innerText();
    assert.deepEqual([await hintOf("level"), await hintOf("seldom")], ["= info", "1"]);

    fs.writeFileSync(`${cwd}/b.jsonl`, log(60, () => ({ id: "new" })));
    await press(await field(page, "id"), "Show more");
    assert.equal(await page.getByTitle("Keep only id = new").textContent(), "new 6075.0%");
    await back(page);
    assert.match(await page.innerText("#caption"), / 2 files /);
});

test("leaving a file out keeps the files of the same name elsewhere", async (t) => {
    const log = (count) => jsonLines(count, () => ({}));
    const files = { "a/app.log": "No time\nis here.\n", "a/other.log": log(3), "b/app.log": log(5) };
    const { page } = await openLogs(t, files);
    await press(page, "Leave this file out");
    assert.equal(await page.innerText("#total"), "8 events");
    assert.equal(await totalOfCommand(page), 8);
});

test("logs are stacked by level though one of them has none", async (t) => {
    const log = (...texts) => texts.map((text, i) => `2026-03-01 00:00:0${i} ${text}\n`).join("");
    const { page } = await openLogs(t, { "a.log": log("INFO up", "ERROR down", "INFO up"), "gc.log": log("pause") });
    assert.deepEqual(await counts(page, "#legend button"), [["ERROR", 1], ["INFO", 2], ["(none)", 1]]);
    assert.equal(await page.innerText("#total"), "4 events");
});

test("a word is searched for though it names a field, and a text that is no expression can be", async (t) => {
    const cwd = directory(t, { "a.jsonl": jsonLines(5, (i) => (i < 2 ? { error: "in f(x, y" } : { note: "fine" })) });
    const page = await openWeb(t, ["."], { cwd, expected: /status of 400/ });
    await submit(page, "#filter", "error");
    assert.equal(await page.innerText("#total"), "2 events");
    await submit(page, "#filter", "f(x, y");
    await press(page, "Search for this text");
    assert.equal(await page.innerText("#total"), "2 events");
});

test("a full list of one instant offers no way on that leads back to it", async (t) => {
    const { page } = await openLogs(t, { "a.jsonl": jsonLines(1600, () => ({ ts: START })) });
    await page.waitForFunction(() => {
        scrollTo(0, document.body.scrollHeight);
        return document.getElementById("event-end").textContent.includes("stops");
    });
    assert.equal(await page.innerText("#event-end"), "The list stops at 1,500 events. Filter to see others.");
});
