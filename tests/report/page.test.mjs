// Uses the pages that `page.rs` wrote into the current directory. The figures are those of its story.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Browser } from "./browser.mjs";

const browser = await new Browser().start();

/** @param {string} selector @param {string[]} expected */
async function shows(selector, ...expected) {
  assert.deepEqual(await browser.texts(selector), expected);
}

await test("the flame graph follows keys and clicks, and zooms", async () => {
  await browser.open("abacist.out.html");
  await browser.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown");
  await shows("#status", "1,500 instructions · 15.0% · 30 calls · mid · app");
  // At 60% across, the third row is `b` until `a` fills the width.
  await browser.click("canvas", 0.6, 2.5 * 19);
  await shows("h2", "b");
  await browser.press("Escape", "ArrowLeft", "Enter");
  await browser.click("canvas", 0.6, 4.5 * 19);
  await shows("#status", "4,000 instructions · 40.0% · 400 calls · x · app");
  await browser.press("/", ..."rec");
  await shows("#matches", "1 found, 5.0% drawn");
});

await test("the table sorts, searches and chooses", async () => {
  await browser.open("abacist.out.html");
  await browser.press("2", "ArrowDown");
  await shows("#table [aria-current=true]", "1,700 17.0% 5,700 57.0% 50 mid app");
  await browser.click("#table th:nth-child(2) button");
  await shows("#table .name", "main", "mid", "a", "x", "worker", "b", "rec");
  await browser.click("#table th:nth-child(4) button");
  await browser.press("/", "m", "Enter", "m");
  await shows("#table tbody tr", "1 0.2% 469 85.3% 1 main app", "50 9.1% 450 81.8% 50 mid app");
});

await test("callers, callees, source and assembly lead to each other, and Back returns", async () => {
  await browser.open("abacist.out.html");
  await shows("#detail tbody tr", "4,000 83.3% 400 mid", "800 16.7% 80 worker");
  await browser.click("#detail a");
  await shows("#detail tbody tr", "4,200 73.7% 20 a", "1,500 26.3% 30 b", "4,000 70.2% 400 x");
  await browser.press("s");
  await shows("#detail .hottest", "1,360 80.0% + 32 app line 32", "1,360 80.0% 5 app line 5");
  await browser.press("a");
  await shows("#detail .hottest", "1,360 80.0% 301 call 0x400 x");
  await browser.click("#detail a");
  await shows("h2", "x");
  await browser.evaluate(`new Promise((done) => { addEventListener("popstate", done); history.back(); })`);
  await shows("h2", "mid");
});

await test("the call graph has the chosen function's surroundings, with no overlaps", async () => {
  await browser.open("abacist.out.html");
  await browser.press("3");
  await shows("#graph a text:not(.faint)", "main", "mid", "a", "x", "worker", "b");
  const boxes = await browser.boxes(".card");
  const overlapping = boxes.flatMap((a) => boxes.filter((b) => a.y === b.y && a.left < b.right && b.left < a.right));
  assert.equal(overlapping.length, boxes.length);
  await browser.click("#graph a");
  await shows("h2", "main");
});

await test("the theme follows the system, and its key", async () => {
  const isDark = `getComputedStyle(document.body).backgroundColor !== "rgb(255, 255, 255)"`;
  await browser.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: "dark" }] });
  await browser.open("abacist.out.html");
  assert.equal(await browser.evaluate(isDark), true);
  await browser.press("t");
  assert.equal(await browser.evaluate(isDark), false);
});

await test("hostile names stay text in every view", async () => {
  await browser.open("hostile.html");
  await browser.press("2", "ArrowDown", "1", "3", "4");
  for (const detail of "csa") {
    await browser.press(detail);
    assert.equal(await browser.evaluate(`document.querySelectorAll("img, script").length`), 2);
  }
  for (const text of await browser.texts("h2, title:not(svg *), h1 code, #run tr:last-child .name[title]")) {
    assert.match(text, /^'?<\/script><img src=x onerror=/);
  }
});

await test("a recording with no tree says so", async () => {
  await browser.open("counts.html");
  await shows("#table [aria-current=true] td", "4,800", "48.0%", "x", "app");
  await browser.press("1", "3", "c");
  const explanations = await browser.texts(".pane > p");
  assert.equal(explanations.filter((text) => text.includes("has no call tree")).length, 3);
});

await test("a mix has charts, of the run and of the chosen function", async () => {
  await browser.open("mix.html");
  await shows("#mix [data-chart=mnemonics] code", "call", "push");
  await shows("#mix [data-chart=mnemonics] small", "80.0%", "20.0%");
  await shows("#mix .tiles b", "0", "0", "80,000", "0.00");
  await shows("#detail .tiles b", "0", "0", "38,400", "0.00");
  const [call, push] = await browser.boxes("#mix [data-chart=mnemonics] i");
  assert.equal(Math.round((call.right - call.left) / (push.right - push.left)), 4);
  await browser.click("#mix tbody tr:nth-child(3) a");
  await shows("#detail .tiles b", "0", "0", "9,600", "0.00");
  assert.equal(await browser.evaluate(`document.querySelectorAll("img, script").length`), 2);
});

await test("nothing failed or asked for the network, also with no figures or a wild address", async () => {
  for (const page of ["empty.html", "abacist.out.html#view=constructor&chosen=99&zoom=1e3&metric=-1"]) {
    await browser.open(page);
    await browser.press(..."1234csam", "1", "ArrowDown", "Enter", "2", "ArrowDown");
  }
  await browser.evaluate("0");
  assert.deepEqual(browser.troubles, []);
});

await browser.close();
