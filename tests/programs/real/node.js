// Workers that share memory, optimise JavaScript, and run WebAssembly whose bounds checks are faults.
const { Worker, isMainThread, workerData } = require("node:worker_threads");
const assert = require("node:assert");

const section = (id, bytes) => [id, bytes.length, ...bytes];
const [I32, GET, LOAD, MULTIPLY, ADD, END] = [0x7f, 0x20, 0x28, 0x6c, 0x6a, 0x0b];
// One page of memory, and f(x, address) = x * x + memory[address].
const body = [0, GET, 0, GET, 0, MULTIPLY, GET, 1, LOAD, 2, 0, ADD, END];
const binary = [
  [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  section(1, [1, 0x60, 2, I32, I32, 1, I32]),
  section(3, [1, 0]),
  section(5, [1, 0, 1]),
  section(7, [1, 1, "f".charCodeAt(0), 0, 0]),
  section(10, [1, body.length, ...body]),
].flat();

function work(totals) {
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(binary))).exports;
  for (let round = 0; round < 40; round++) {
    const scale = new Function("x", `return x * ${round} + 1`);
    const rows = Array.from({ length: 20000 }, (_, i) => ({ value: scale(f(i % 100, i)) }));
    const sum = rows.reduce((total, row) => total + row.value, 0);
    Atomics.add(totals, 0, BigInt(sum));
    assert.throws(() => f(1, 65536 + round), WebAssembly.RuntimeError);
  }
}

if (isMainThread) {
  const totals = new BigInt64Array(new SharedArrayBuffer(8));
  for (let i = 0; i < 3; i++) new Worker(__filename, { workerData: totals }).on("exit", console.log);
  process.on("exit", () => console.log(totals[0]));
} else {
  work(workerData);
}
