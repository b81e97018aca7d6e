// Drives a page in Chromium (Playwright) or Firefox (Puppeteer, over WebDriver BiDi). Each line of standard input
// is a JSON array of a command name and its arguments, and is answered by a line with a "result" or an "error".
// Usage: node page_driver.cjs chromium|firefox EXECUTABLE DOWNLOAD_DIRECTORY
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { readFile } = require("node:fs/promises");
const { createServer } = require("node:http");
const { extname, join } = require("node:path");
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");

const [browserName, executablePath, downloadDirectory] = process.argv.slice(2);
const MEDIA_TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const AXE_SOURCE = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");
const WAIT_TIMEOUT_MS = 60_000;

async function launchChromium() {
  const browser = await require("playwright-core").chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const page = await browser.newPage();
  const session = await page.context().newCDPSession(page);
  page.on("download", (download) => download.saveAs(join(downloadDirectory, download.suggestedFilename())));
  const browserCommands = {
    setViewport: (width, height) => page.setViewportSize({ width, height }),
    setSystemColorScheme: (colorScheme) => page.emulateMedia({ colorScheme }),
    pickFiles: (selector, paths) => page.setInputFiles(selector, paths),
    // A drop from the operating system, which unlike a synthetic event can contain directories.
    async dropPaths(selector, files) {
      const box = await page.locator(selector).boundingBox();
      const position = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
      const data = { items: [], files, dragOperationsMask: 1 };
      for (const type of ["dragEnter", "dragOver", "dragOver", "dragOver", "drop"]) {
        await session.send("Input.dispatchDragEvent", { type, ...position, data });
      }
    },
  };
  return { browser, page, browserCommands };
}

async function launchFirefox() {
  const extraPrefsFirefox = { "browser.download.folderList": 2, "browser.download.dir": downloadDirectory,
    "browser.download.alwaysOpenPanel": false };
  const browser = await require("puppeteer-core").launch({ browser: "firefox", executablePath, extraPrefsFirefox });
  // In the initial tab, the address bar has the keyboard focus.
  const page = await browser.newPage();
  const browserCommands = {
    setViewport: (width, height) => page.setViewport({ width, height }),
    pickFiles: async (selector, paths) => (await page.$(selector)).uploadFile(...paths),
  };
  return { browser, page, browserCommands };
}

async function main() {
  const { browser, page, browserCommands } = await (browserName === "firefox" ? launchFirefox() : launchChromium());
  const errors = [];
  let requestCount = 0;
  let servedDirectory = downloadDirectory;
  const server = createServer(async (request, response) => {
    requestCount++;
    const path = join(servedDirectory, new URL(request.url, "http://127.0.0.1").pathname);
    const content = await readFile(path).catch(() => null);
    const mediaType = MEDIA_TYPES[extname(path)] ?? "application/octet-stream";
    response.writeHead(content ? 200 : 404, { "Content-Type": mediaType });
    response.end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));

  const commands = {
    ...browserCommands,
    loadUrl: async (url) => void (await page.goto(url)),
    evaluate: (expression) => page.evaluate(expression),
    click: (selector) => page.click(selector),
    pressKey: (key) => page.keyboard.press(key),
    typeText: (text) => page.keyboard.type(text),
    saveScreenshot: async (path, fullPage) => void (await page.screenshot({ path, fullPage })),
    takeErrors: () => errors.splice(0),
    getRequestCount: () => requestCount,
    serveDirectory(directory) {
      servedDirectory = directory;
      return `http://127.0.0.1:${server.address().port}/`;
    },
    // The libraries' own polling compiles the expression in the page, which its policy forbids.
    async waitUntil(expression) {
      const deadline = Date.now() + WAIT_TIMEOUT_MS;
      while (!(await page.evaluate(`Boolean(${expression})`))) {
        if (Date.now() > deadline) {
          throw new Error(`timeout: ${expression}\n${await page.evaluate("document.body.innerText")}`);
        }
        await sleep(20);
      }
    },
    async findAxeViolations() {
      if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE_SOURCE);
      return page.evaluate(async () => {
        const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
        return violations.flatMap(({ id, nodes }) => nodes.map((node) => [id, node.target, node.failureSummary]));
      });
    },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...parameters] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ result: (await commands[name](...parameters)) ?? null }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.message }));
    }
  }
  await browser.close();
  server.close();
}

main();
