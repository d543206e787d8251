// Does in V8 what threads/main.go does in wasmjit. Arguments: the module and the number of threads.
// The time on standard error leaves out the starting of workers.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const instantiate = ({ module, memory }) => new WebAssembly.Instance(module, { env: { memory } }).exports;

if (isMainThread) {
  const shared = {
    module: new WebAssembly.Module(readFileSync(process.argv[2])),
    memory: new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }),
  };
  const workers = Array.from({ length: Number(process.argv[3]) }, () => new Worker(new URL(import.meta.url), { workerData: shared }));
  const replies = () => Promise.all(workers.map((worker) => once(worker, "message")));
  await replies();
  const start = performance.now();
  workers.forEach((worker, i) => worker.postMessage(i));
  await replies();
  console.error(`phase-seconds ${(performance.now() - start) / 1000}`);
  console.log(String(instantiate(shared).checksum()));
} else {
  const { work } = instantiate(workerData);
  parentPort.once("message", (i) => parentPort.postMessage(work(i)));
  parentPort.postMessage("ready");
}
