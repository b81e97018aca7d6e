// Runs one scenario against the gateway with Chromium and an official MCP client. Prints the observations as JSON.
// Usage: node gateway_user.mjs CHROMIUM SCENARIO SETTINGS_JSON
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("browser/", import.meta.url))("playwright-core");
const [executablePath, scenario, settingsText] = process.argv.slice(2);
const settings = JSON.parse(settingsText);
const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ viewport: { width: 1100, height: 800 } });
const observed = { origins: [], consoleMessages: [], overflow: 0 };

page.setDefaultTimeout(90000);
page.on("request", (request) => observed.origins.push(new URL(request.url()).origin));
page.on("console", (message) => message.location().url.endsWith("favicon.ico") || observed.consoleMessages.push(message.text()));
page.on("pageerror", (error) => observed.consoleMessages.push(error.message));

async function capturePage(name) {
  await page.waitForLoadState();
  if (process.env.ARDYN_SCREENSHOTS) await page.screenshot({ path: `${process.env.ARDYN_SCREENSHOTS}/${name}.png`, fullPage: true });
  await page.setViewportSize({ width: 375, height: 700 });
  observed.overflow = Math.max(observed.overflow, await page.evaluate(() => document.documentElement.scrollWidth - innerWidth));
  await page.setViewportSize({ width: 1100, height: 800 });
  return page.innerText("main");
}

async function clickButton(name, container = page) {
  await Promise.all([page.waitForEvent("load"), container.getByRole("button", { name, exact: true }).click()]);
}

async function signIn(url) {
  await page.goto(url);
  await page.getByLabel("User name").fill(settings.user);
  await page.getByLabel("Password").fill(settings.password);
  await capturePage("sign-in");
  await clickButton("Sign in");
}

async function verifyFiles() {
  observed.pages = [];
  await page.goto(`${settings.origin}/verify`);
  await capturePage("verify");
  for (const [index, file] of settings.files.entries()) {
    const dispatchDrop = (text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "receipt.json"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    };
    const upload = index % 2 ? page.evaluate(dispatchDrop, readFileSync(file, "utf8")) : page.setInputFiles("input[type=file]", file);
    await Promise.all([page.waitForEvent("load"), upload]);
    observed.pages.push({ verdict: await page.innerText("#verdict"), text: await capturePage(`verdict-${index}`) });
  }
}

async function verifyMultiple() {
  const [validText, alteredText] = settings.files.map((file) => readFileSync(file, "utf8"));
  const dispatchDrop = (items) => page.evaluate((items) => {
    const dataTransfer = new DataTransfer();
    for (const { name, text, repeatCount = 1 } of items) {
      if (name) dataTransfer.items.add(new File([text.repeat(repeatCount)], name));
      else dataTransfer.setData("text/plain", text);
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, items);
  const submitFiles = (items) => Promise.all([page.waitForEvent("load"), dispatchDrop(items)]);
  const recordPage = async (name) => {
    observed[name] = { verdict: await page.innerText("#verdict"), text: await capturePage(name) };
  };

  await page.goto(`${settings.origin}/verify`);
  await submitFiles([{ name: "good.json", text: validText }, { name: "altered.json", text: alteredText }]);
  await recordPage("dropped");
  await Promise.all([page.waitForEvent("load"), page.setInputFiles("input[type=file]", settings.files)]);
  await recordPage("chosen");
  const rejectedItems = { oversized: { name: "large.jsonl", text: " ", repeatCount: 9 << 20 }, text: { text: alteredText } };
  for (const [name, item] of Object.entries(rejectedItems)) {
    await submitFiles([{ name: "good.json", text: validText }]);
    await dispatchDrop([item]);
    await recordPage(name);
  }
}

// The second click is sent once the next page has loaded, at the position of the first.
async function doubleClick() {
  await signIn(`${settings.origin}/connections/${settings.connection}`);
  observed.postCount = 0;
  page.on("request", (request) => void (observed.postCount += request.method() === "POST"));
  for (const [name, tool] of settings.buttons) {
    const button = (tool ? page.locator(".tool", { hasText: tool }) : page).getByRole("button", { name, exact: true });
    await button.click({ trial: true });
    const { x, y, width, height } = await button.boundingBox();
    await Promise.all([page.waitForEvent("load"), page.mouse.click(x + width / 2, y + height / 2)]);
    // Pauses the click guard animation at its start, so that the result does not depend on the machine's load.
    await page.evaluate(() => document.querySelectorAll("button").forEach((element) => {
      element.style.animationName = "none";
      element.getAnimations();
      element.style.animationName = "";
      element.getAnimations().forEach((animation) => animation.pause());
    }));
    await page.mouse.click(x + width / 2, y + height / 2);
    await page.goto(`${settings.origin}/connections/${settings.connection}`);
  }
  await capturePage("double-click");
}

async function reviewTools() {
  await signIn(`${settings.origin}/catalogue?q=notes`);
  observed.catalogue = await capturePage("catalogue");
  await clickButton("Install");
  await clickButton("Discover tools");
  await clickButton("Enable as read", page.locator(".tool").first());
  await page.getByRole("link", { name: "Connections" }).click();
  await page.locator("#connections").waitFor();
  observed.home = await capturePage("home");
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "Field Notes" }).click()]);
  observed.changed = await capturePage("connection");
  observed.added = await page.locator("ins").allInnerTexts();
  await clickButton("Enable as write", page.locator(".tool", { hasText: "changed, to review" }));
}

async function authorizeClient() {
  const isV1 = settings.major === 1;
  const importSdk = (v1Path) => import(`@modelcontextprotocol/${isV1 ? `sdk/${v1Path}.js` : "client"}`);
  const { Client } = await importSdk("client/index");
  const { StreamableHTTPClientTransport } = await importSdk("client/streamableHttp");
  const types = isV1 ? await importSdk("types") : {};
  const listener = http.createServer((request, response) => {
    observed.receivedCookies.push(request.headers.cookie ?? "");
    response.end("<main>Done</main>");
  }).listen(0, "127.0.0.1");
  observed.receivedCookies = [];
  await once(listener, "listening");
  const redirectUrl = `http://127.0.0.1:${listener.address().port}/back`;
  const authState = { grants: [] };
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: "<b>Assistant</b>", redirect_uris: [redirectUrl] },
    clientInformation: () => authState.client,
    saveClientInformation: (client) => void (authState.client = client),
    tokens: () => authState.tokens,
    saveTokens: (tokens) => void authState.grants.push((authState.tokens = tokens).refresh_token),
    codeVerifier: () => authState.verifier,
    saveCodeVerifier: (verifier) => void (authState.verifier = verifier),
    discoveryState: () => authState.discovery,
    saveDiscoveryState: (discovery) => void (authState.discovery = discovery),
    redirectToAuthorization: (url) => void (authState.authorizationUrl = url),
  };
  const createTransport = () => new StreamableHTTPClientTransport(new URL(settings.url), { authProvider });
  const createClient = () => new Client({ name: "assistant", version: "1" }, {
    capabilities: { sampling: {}, elicitation: { form: {} } },
    ...(isV1 ? {} : { versionNegotiation: { mode: "auto" } }),
  });

  const firstTransport = createTransport();
  await createClient().connect(firstTransport).catch((error) => { if (!authState.authorizationUrl) throw error; });
  await signIn(authState.authorizationUrl.href);
  observed.consent = await capturePage("consent");
  await clickButton("Allow");
  const redirectParams = new URL(page.url()).searchParams;
  await (isV1 ? firstTransport.finishAuth(redirectParams.get("code")) : firstTransport.finishAuth(redirectParams));

  const client = createClient();
  observed.serverRequests = [];
  client.setRequestHandler(types.CreateMessageRequestSchema ?? "sampling/createMessage", ({ params }) => {
    observed.serverRequests.push(params._meta["ardyn/server"]);
    return { role: "assistant", model: "none", content: { type: "text", text: "sampled" } };
  });
  client.setRequestHandler(types.ElicitRequestSchema ?? "elicitation/create", ({ params }) => {
    observed.serverRequests.push(params.message);
    return { action: "accept", content: { name: "Ada" } };
  });
  await client.connect(createTransport());
  observed.tools = (await client.listTools()).tools.map((tool) => tool.name);
  observed.results = [];
  for (const [name, input] of settings.calls) {
    // Simulates an expired access token, which the client must refresh automatically.
    if (observed.results.length === 1) authState.tokens = { ...authState.tokens, access_token: "stale" };
    observed.results.push(await client.callTool({ name, arguments: input }));
  }
  observed.resource = (await client.readResource({ uri: (await client.listResources()).resources[0].uri })).contents[0].text;
  observed.prompts = (await client.listPrompts()).prompts;
  observed.grantCount = new Set(authState.grants).size;
  await client.close();
  await signIn(new URL("/", settings.url).href);
  await capturePage("home-with-client");
  await clickButton("Withdraw");
  observed.statusAfterRevocation = (await fetch(settings.url, { method: "POST", headers: { authorization: `Bearer ${authState.tokens.access_token}` } })).status;
  listener.close();
}

try {
  await { verifyFiles, verifyMultiple, doubleClick, reviewTools, authorizeClient }[scenario]();
  console.log(JSON.stringify(observed));
} finally {
  await browser.close();
}
process.exit();
