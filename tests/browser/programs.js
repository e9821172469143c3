// Runs the programs under test, and writes logs for them.

const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");

const BUILD = process.env.HAYRAKE_BUILD ?? path.resolve(__dirname, "../../build");
const EXAMPLE = path.join(BUILD, "example");
const INHERITED = Object.entries(process.env).filter(([name]) => !/^(AWS_\w+|(https?|all|no)_proxy)$/i.test(name));
/** Every program gets this, in which a bucket leads nowhere: no server can listen on port 0. */
const ENVIRONMENT = Object.freeze({
    ...Object.fromEntries(INHERITED),
    TZ: "UTC",
    PATH: `${BUILD}:${process.env.PATH}`,
    AWS_ENDPOINT_URL: "http://127.0.0.1:0",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: "/nonexistent/config",
    AWS_SHARED_CREDENTIALS_FILE: "/nonexistent/credentials",
});
/** 2026-03-01T00:00:00Z */
const START = 1772323200;

/** Undoes a step when the test ends. The latest goes first, so that a page is closed before its server. */
function atEnd(t, undo) {
    if (!t.undoing) {
        t.undoing = [];
        t.after(async () => {
            const failures = [];
            for (const step of t.undoing) await Promise.resolve().then(step).catch((error) => failures.push(error));
            if (failures.length) throw failures[0];
        });
    }
    t.undoing.unshift(undo);
}

/** Runs a line of sh, in which `hayrake` is the one that was built. */
function shell(line, cwd) {
    return spawnSync("sh", ["-c", line], { cwd, env: ENVIRONMENT, encoding: "utf8", maxBuffer: 1 << 28 });
}

/** The JSON result of the command. */
function hayrake(cwd, ...words) {
    const options = { cwd, env: ENVIRONMENT, encoding: "utf8", maxBuffer: 1 << 28 };
    const { stdout, stderr } = spawnSync("hayrake", ["--format=json", ...words], options);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
}

/** Starts a server that runs until the test ends, and returns the URL that it prints. */
async function start(t, program, words, cwd, output) {
    const child = spawn(program, words, { cwd, env: ENVIRONMENT, stdio: ["ignore", "pipe", "pipe"] });
    const exited = once(child, "exit");
    const stop = async (signal = "SIGTERM") => {
        child.kill(signal);
        await exited;
    };
    atEnd(t, stop);
    const said = [];
    child[output === "stdout" ? "stderr" : "stdout"].on("data", (data) => said.push(data));
    const url = await new Promise((resolve, reject) => {
        readline.createInterface(child[output]).on("line", (line) => {
            said.push(line);
            const found = /http:\/\/127\.0\.0\.1:\d+\/\S*/.exec(line);
            if (found) resolve(found[0]);
        });
        exited.then(() => reject(new Error(`${program} ended: ${said.join("\n")}`)), reject);
    });
    return { url, stop };
}

function startWeb(t, cwd, ...words) {
    return start(t, "hayrake", ["--web", ...words], cwd, "stdout");
}

async function startDaemon(t, root, ...words) {
    const address = `unix:${directory(t, {})}/socket`;
    const options = ["--root", root, "--listen", address, "--http", "127.0.0.1:0", ...words];
    return { address, ...(await start(t, "hayraked", options, root, "stderr")) };
}

/** A directory of these files, which is removed when the test ends. */
function directory(t, files) {
    const root = fs.mkdtempSync(path.join(os.tmpdir(), "hayrake-"));
    atEnd(t, () => fs.rmSync(root, { recursive: true }));
    for (const [name, content] of Object.entries(files)) {
        fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
        fs.writeFileSync(path.join(root, name), content);
    }
    return root;
}

/** JSON lines, one second apart unless `make` gives a time of its own. */
function jsonLines(count, make) {
    return Array.from({ length: count }, (_, i) => `${JSON.stringify({ ts: START + i, ...make(i) })}\n`).join("");
}

module.exports = { BUILD, EXAMPLE, START, atEnd, directory, hayrake, jsonLines, shell, startDaemon, startWeb };
