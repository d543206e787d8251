// Reads a module and its cases as JSON, and writes the cases back with V8's times.
import { readFileSync } from "node:fs";

const { Binary, Repeats, Results } = JSON.parse(readFileSync(0, "utf8"));
const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(Binary, "base64")));
for (const result of Results) {
  result.Peer = Infinity;
  for (let i = 0; i <= Repeats; i++) {
    const start = performance.now();
    exports[result.Name](result.Turns);
    result.Peer = Math.min(result.Peer, ((performance.now() - start) * 1e6) / result.Turns);
  }
}
console.log(JSON.stringify(Results));
