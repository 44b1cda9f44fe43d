// Starts Python on first use, so that a visitor who only looks never downloads it.

// Pyodide only logs some failures to start, and would leave the page waiting for ever.
const PATIENCE_MS = 180_000;

/** `onLoading(true or false)` reports the wait for the first answer. */
export function createPython(onLoading) {
  let worker;
  let broken;

  function start() {
    onLoading(true);
    worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    broken = new Promise((resolve) => worker.addEventListener("error", () => resolve({ failure: "The worker did not start." })));
  }

  return async function evaluate(request) {
    if (!worker) start();
    const asked = worker;
    const { port1, port2 } = new MessageChannel();
    const replied = new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
      setTimeout(resolve, PATIENCE_MS, { failure: "Python did not answer." });
    });
    asked.postMessage(JSON.stringify(request), [port2]);
    const { answer, failure } = await Promise.race([replied, broken]);
    port1.close();
    onLoading(false);
    if (answer) return JSON.parse(answer);
    console.error(failure);
    asked.terminate();
    if (worker === asked) worker = null;
    throw new Error("Python did not load. Check the connection, then make another change to try again.");
  };
}
