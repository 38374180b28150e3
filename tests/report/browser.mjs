// Drives a headless Chromium through its DevTools pipe.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

/** Code for an array of the elements that match. @param {string} selector */
function all(selector) {
  return `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
}

export class Browser {
  /** Uncaught errors, blocked loads and all that was asked of the network. @type {string[]} */
  troubles = [];
  /** @type {Map<number | string, (message: any) => void>} */
  #waiting = new Map();
  #session = undefined;
  #sent = 0;
  #child = spawn(
    "chromium",
    [
      "--headless",
      "--no-sandbox",
      "--disable-gpu",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      "--remote-debugging-pipe",
      `--user-data-dir=${resolve("chromium")}`,
    ],
    { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] },
  );

  async start() {
    let unread = "";
    const answers = /** @type {import("node:stream").Readable} */ (this.#child.stdio[4]);
    answers.setEncoding("utf8").on("data", (chunk) => {
      const messages = (unread + chunk).split("\0");
      unread = messages.pop() ?? "";
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    await Promise.all(["Page", "Runtime", "Log", "Network"].map((domain) => this.send(`${domain}.enable`)));
    await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
    const screen = { width: 1400, height: 800, deviceScaleFactor: 1, mobile: false };
    await this.send("Emulation.setDeviceMetricsOverride", screen);
    return this;
  }

  /** @param {{id?: number, method: string, params: any}} message */
  #receive(message) {
    const isRequest = message.method === "Network.requestWillBeSent" && message.params.type !== "Document";
    if (isRequest || ["Runtime.exceptionThrown", "Log.entryAdded"].includes(message.method)) {
      this.troubles.push(JSON.stringify(message.params));
    }
    this.#waiting.get(message.id ?? message.method)?.(message);
  }

  /**
   * @param {string} method
   * @returns {Promise<any>}
   */
  async send(method, params = {}) {
    const id = ++this.#sent;
    const commands = /** @type {import("node:stream").Writable} */ (this.#child.stdio[3]);
    commands.write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    const { result, error } = await new Promise((answer) => this.#waiting.set(id, answer));
    if (error || result.exceptionDetails) throw new Error(`${method}: ${JSON.stringify(error ?? result)}`);
    return result;
  }

  /** @param {string} path */
  async open(path) {
    const loaded = new Promise((done) => this.#waiting.set("Page.loadEventFired", done));
    await this.send("Page.navigate", { url: `file://${resolve(path)}` });
    await loaded;
  }

  /** Waits for the page to settle first. @param {string} code */
  async evaluate(code) {
    const expression = `new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))).then(() => ${code})`;
    return (await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
  }

  /**
   * The text of each element that matches, with single spaces.
   * @param {string} selector
   * @returns {Promise<string[]>}
   */
  texts(selector) {
    return this.evaluate(`${all(selector)}.map((it) => (it.innerText ?? it.textContent).replace(/\\s+/g, " ").trim())`);
  }

  /**
   * @param {string} selector
   * @returns {Promise<DOMRect[]>}
   */
  boxes(selector) {
    return this.evaluate(`${all(selector)}.map((it) => it.getBoundingClientRect().toJSON())`);
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      await this.send("Input.dispatchKeyEvent", { type: "keyDown", key, text: key.length === 1 ? key : undefined });
      await this.send("Input.dispatchKeyEvent", { type: "keyUp", key });
    }
  }

  /** @param {string} selector @param {number} across A share of the width. @param {number} down In pixels. */
  async click(selector, across = 0.5, down = 8) {
    const [box] = await this.boxes(selector);
    const point = { x: box.x + across * box.width, y: box.y + down, button: "left", clickCount: 1 };
    await this.send("Input.dispatchMouseEvent", { type: "mousePressed", ...point });
    await this.send("Input.dispatchMouseEvent", { type: "mouseReleased", ...point });
  }

  async close() {
    this.#session = undefined;
    // It may end without an answer.
    void this.send("Browser.close");
    await once(this.#child, "exit");
  }
}
