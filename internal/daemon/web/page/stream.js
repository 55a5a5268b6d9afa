// The event stream, read with fetch because EventSource cannot send a token.

import { request } from "./api.js";

// The daemon sends something every 15 seconds.
const longestSilence = 40_000;

// follow calls onEvent for each event, and onState with whether the stream is up, until signal aborts.
// Each stream starts from now: to catch up, load again when one comes up.
export async function follow(signal, onEvent, onState) {
  for (let pause = 500; !signal.aborted; pause = Math.min(pause * 2, 2000)) {
    try {
      await read(signal, onEvent, () => {
        pause = 250;
        onState(true);
      });
    } catch {
      // Whatever ended it, the remedy is another.
    }
    if (signal.aborted) return;
    onState(false);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

async function read(signal, onEvent, onOpen) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), longestSilence);
  let timer = watch();
  const response = await request("events", { signal: AbortSignal.any([signal, silence.signal]) });
  onOpen();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await reader.read();
    clearTimeout(timer);
    if (done) return;
    timer = watch();
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice("data: ".length)));
    }
  }
}
