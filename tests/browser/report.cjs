// Searches, expands and prints an audit report in Chromium, and outputs the observations as JSON.
// Usage: node report.cjs CHROMIUM FILE [PDF]
const { chromium } = require("playwright-core");
const { pathToFileURL } = require("node:url");

const [executablePath, file, pdf] = process.argv.slice(2);
const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync"];

async function main() {
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  const observed = { requests: [], consoleMessages: [] };
  const countVisibleReceipts = () => page.locator("details:visible").count();
  const measureOverflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  const getBodyColors = () => page.evaluate(() =>
    [getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color]);

  page.on("request", (request) => observed.requests.push(request.url()));
  page.on("console", (message) => observed.consoleMessages.push(message.text()));
  page.on("pageerror", (error) => observed.consoleMessages.push(error.message));
  await page.goto(pathToFileURL(file).href);
  observed.conclusion = await page.locator("#conclusion").boundingBox();
  observed.bars = await page.locator("svg rect").evaluateAll((bars) => bars.map((bar) => getComputedStyle(bar).fill));
  observed.initialCount = await countVisibleReceipts();
  await page.fill("#search", "ONERROR script");
  observed.matchCount = await countVisibleReceipts();
  observed.countLabel = await page.innerText("#count");
  if (observed.matchCount === 0) await page.fill("#search", "");
  observed.collapsedText = await page.locator("details:visible").first().innerText();
  await page.locator("details:visible summary").first().click();
  observed.expandedText = await page.locator("details:visible").first().innerText();
  observed.overflow = [await measureOverflow()];
  await page.setViewportSize({ width: 390, height: 700 });
  observed.overflow.push(await measureOverflow());
  observed.clippedText = await page.locator("td:visible, .metrics li, svg text:visible").evaluateAll((elements) =>
    elements.filter((element) => element.getBoundingClientRect().right > innerWidth ||
      (element instanceof HTMLElement && element.scrollWidth > element.clientWidth + 1))
      .map((element) => element.textContent));
  observed.colors = { light: await getBodyColors() };
  await page.emulateMedia({ colorScheme: "dark" });
  observed.colors.dark = await getBodyColors();

  await page.setViewportSize({ width: 680, height: 1000 });
  await page.emulateMedia({ media: "print" });
  observed.colors.print = await getBodyColors();
  observed.printedCount = await page.locator("details:visible dl:visible").count();
  observed.overflow.push(await measureOverflow());
  if (pdf) await page.pdf({ path: pdf, format: "A4" });
  observed.wasScriptInjected = await page.evaluate(() => "owned" in window);
  await browser.close();
  console.log(JSON.stringify(observed));
}

main();
