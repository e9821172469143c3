// The page and its server: long scans, late answers, tokens, lost connections, a proxy and a fleet.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { after, test } = require("node:test");
const zlib = require("node:zlib");
const {
    audit, closeBrowser, counts, field, open, openWeb, press, settle, shared, submit, texts, total,
} = require("./driver.js");
const {
    EXAMPLE, START, atEnd, directory, hayrake, jsonLines, shell, startDaemon, startWeb,
} = require("./programs.js");

const LOG = jsonLines(30, (i) => ({ level: i % 3 ? "info" : "error" }));

after(closeBrowser);

test("a long scan shows its progress, dims the old numbers, and can be stopped", async (t) => {
    // Over a billion events, which no machine reads before the test has stopped it.
    const member = zlib.gzipSync(jsonLines(1, () => ({})).repeat(1_000_000));
    const cwd = directory(t, { "small.jsonl": LOG, "vast.gz": Buffer.concat(Array(1200).fill(member)) });
    const page = await openWeb(t, ["--exclude=*.gz", "."], { cwd });
    await page.getByRole("button", { name: "Remove --exclude" }).click();
    await page.getByText(/^Read [\d.]+ [MG]iB, \d of 2 files$/).waitFor();
    await page.waitForFunction(() => getComputedStyle(document.getElementById("results")).opacity < 0.5);
    assert.ok(await page.$eval("#results", (results) => results.inert));
    await audit(page, "progress");

    const closed = page.waitForEvent("requestfailed", (request) => !request.postData().includes("--exclude"));
    await press(page, "Stop");
    await closed;
    assert.equal(await page.innerText(".notice h2"), "Stopped");
    assert.ok((await page.isHidden("#total")) && (await page.isHidden("#progress")));
    await audit(page, "stopped");
});

test("a late answer does not replace a newer view", async (t) => {
    const page = await openWeb(t, ["."], { cwd: directory(t, { "a.jsonl": LOG }) });
    let hold;
    const held = new Promise((resolve) => (hold = resolve));
    const isScanOfErrors = (route) => route.request().postData().includes("_level = error");
    await page.route("**/count", (route) => (isScanOfErrors(route) ? hold(route) : route.continue()));
    await page.fill("#filter", "_level = error");
    await page.press("#filter", "Enter");
    const route = await held;
    const abandoned = page.waitForEvent("requestfailed", (request) => request === route.request());
    await submit(page, "#filter", "_level = info");
    await abandoned;
    await route.continue();
    assert.equal(await total(page), 20);
});

test("a missing or wrong token is explained, and the right one opens the linked view", async (t) => {
    const token = "c2VjcmV0+/0123456789abcdef=";
    const root = directory(t, { "a.jsonl": LOG });
    const { url } = await startDaemon(t, root, "--token-file", `${directory(t, { token })}/token`);
    const page = await open(t, `${url}#filter=_level+%3D+error`, { expected: /status of 401/ });
    assert.equal(await page.innerText(".notice h2"), "A token is needed");
    assert.ok(await page.isHidden("#filter"));
    await submit(page, "[type=password]", "wrong é");
    assert.equal(await page.innerText(".notice h2"), "The token was refused");
    await audit(page, "token");
    await submit(page, "[type=password]", token);
    assert.equal(await total(page), 10);

    const other = await open(t, `${url}#token=stale`, { expected: /status of 401/ });
    assert.equal(await other.innerText(".notice h2"), "The token was refused");
    await other.goto(`${url}#token=${token}`);
    await other.getByRole("heading", { name: "30 events" }).waitFor();
    assert.equal(other.url(), url);
});

test("a lost connection is said, in a tail too, and no old number stays", async (t) => {
    const server = await startDaemon(t, directory(t, { "a.jsonl": LOG }));
    const page = await open(t, server.url, { expected: /net::ERR_/ });
    await page.route("**/count", (route) => route.abort(), { times: 1 });
    await submit(page, "#filter", "_level = error");
    assert.equal(await page.innerText(".notice h2"), "The connection is lost");
    assert.ok(await page.isHidden("#total"));
    await audit(page, "lost");
    await press(page, "Try again");
    assert.equal(await total(page), 10);

    await press(page, "Live tail", "tab");
    await page.locator("#tail-state.live").waitFor();
    await server.stop("SIGKILL");
    await page.locator("#tail-notices").getByText("The connection is lost").waitFor();
    assert.equal(await page.innerText("#tail-state"), "Not live");
});

test("a busy server and a refused download give their cause", async (t) => {
    const cwd = directory(t, { "a.jsonl": LOG, "short.gz": zlib.gzipSync(LOG).subarray(0, -8) });
    const page = await openWeb(t, ["."], { cwd, expected: /status of (422|503)/ });
    await page.route("**/count", (route) => route.fulfill({ status: 503, json: { error: "too many" } }), { times: 1 });
    await press(page, "Refresh");
    assert.match(await page.innerText(".notice"), /^The server is busy\s+too many/);
    await press(page, "Try again");
    await press(page, "Groups", "tab");
    await press(page, "Download CSV");
    assert.match(await page.innerText("#download-notices"), /^An incomplete table is not downloaded.*short\.gz/s);
});

test("the page works under a proxy's prefix, and asks for nothing outside it", async (t) => {
    const target = new URL((await startWeb(t, EXAMPLE, "app.log")).url);
    const proxy = http.createServer((request, response) => {
        const headers = { ...request.headers, host: target.host, origin: target.origin };
        const options = { method: request.method, path: request.url.slice("/logs".length), headers };
        const onward = http.request(target, options, (reply) => {
            reply.pipe(response.writeHead(reply.statusCode, reply.headers));
        });
        request.pipe(onward.on("error", () => response.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    atEnd(t, () => proxy.close());
    const base = `http://127.0.0.1:${proxy.address().port}/logs/`;
    const urls = [];
    const prepare = (page) => page.on("request", (request) => urls.push(request.url()));
    const page = await open(t, base + target.hash, { prepare });
    assert.equal(await total(page), hayrake(EXAMPLE, "--events", "app.log").total.events);
    assert.deepEqual(urls.filter((url) => !url.startsWith(base)), []);
    assert.ok((await shared(page)).link.startsWith(`${base}#`));
});

test("a fleet is one view, and a daemon that is down makes it incomplete", async (t) => {
    const log = (host, count) => ({ "a.jsonl": jsonLines(count, (i) => ({ ts: START + 3600 * i, host })) });
    const daemons = [];
    for (const files of [log("one", 9), log("two", 5)]) daemons.push(await startDaemon(t, directory(t, files)));
    const page = await openWeb(t, daemons.flatMap(({ address }) => ["--server", address]));
    assert.equal(await page.innerText("#total"), "14 events");
    assert.equal(await page.textContent("#every option"), "15 minutes (auto)");
    const servers = await counts(await field(page, "_server"), ".include");
    assert.deepEqual(servers, [[daemons[0].address, 9], [daemons[1].address, 5]]);
    const { command } = await shared(page);
    assert.equal(JSON.parse(shell(command.replace(" -- ", " --format=json -- "), "/").stdout).total.events, 14);

    // Both daemons have an event at this path, time and offset.
    for (const index of [12, 13]) await page.locator(".event summary").nth(index).click();
    await settle(page);
    assert.deepEqual((await texts(page, '.pairs [title^="Keep only host"] .text')).sort(), ["one", "two"]);

    await press(page, "Explain", "tab");
    await submit(page, "#explain-text", 'host = "one"');
    assert.equal(await page.innerText(".sides"), "This holds for 9 events, and not for 5.");
    await press(page, "Live tail", "tab");
    await page.locator("#tail-list .event").nth(13).waitFor();
    await press(page, "Events", "tab");

    await daemons[1].stop();
    await press(page, "Refresh");
    assert.equal(await total(page), 9);
    assert.ok((await page.innerText(".notice.doubt li")).startsWith(`${daemons[1].address}\nunreadable`));
    await audit(page, "fleet");
});
