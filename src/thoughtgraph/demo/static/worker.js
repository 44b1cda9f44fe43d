// Runs the package's own gates under Pyodide, away from the thread that draws the page.
import { loadPyodide } from "./python/pyodide.mjs";

async function start() {
  const [python, archive] = await Promise.all([loadPyodide(), fetch("python/thoughtgraph.zip")]);
  python.unpackArchive(await archive.arrayBuffer(), "zip");
  return python.pyimport("thoughtgraph.demo.playground").evaluate_json;
}

const started = start();

onmessage = async ({ data, ports: [port] }) => {
  try {
    port.postMessage({ answer: (await started)(data) });
  } catch (error) {
    port.postMessage({ failure: String(error) });
  }
};
