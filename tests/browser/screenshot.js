// Usage: screenshot.js FILE. Takes the README's picture of the page, from the example logs.

const { closeBrowser, drag, openWeb } = require("./driver.js");

async function main(path) {
    const steps = [];
    const options = {
        viewport: { width: 1200, height: 680 },
        // The page says when it counted, which would change the picture each time.
        prepare: (page) => page.clock.setFixedTime("2026-03-01T16:00:00Z"),
    };
    try {
        const page = await openWeb({ after: (step) => steps.push(step) }, ["web"], options);
        await drag(page, 0.53, 0.66);
        await page.screenshot({ path, animations: "disabled" });
    } finally {
        for (const step of steps) await step();
        await closeBrowser();
    }
}

main(process.argv[2]);
