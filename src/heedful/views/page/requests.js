// Asking the server for readings. A saved page never comes here.

const REMEMBERED_BYTES = 60e6; // So that Back, and a second play of the snapshots, need no waiting.
const remembered = new Map(); // From a request's text to its reading and size, the longest unused first.

/** What a panel needs from the server, as the body of the request. */
function requestOf(panel) {
  const target = panel.target?.trim() ? panel.target : null;
  return { text: state.text, model: panel.model, step: panel.step, target, heads_off: panel.off.toSorted() };
}

async function fetchReading(request) {
  const body = JSON.stringify(request);
  const entry = remembered.get(body) ?? (await post("api/explore", body));
  remembered.delete(body);
  remembered.set(body, entry);
  while (sum([...remembered.values()].map(({ size }) => size)) > REMEMBERED_BYTES) {
    remembered.delete(remembered.keys().next().value);
  }
  return entry.reading;
}

async function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start `heedful serve` again, then press Enter in the sentence.");
  });
  const text = await response.text();
  const answer = JSON.parse(text);
  if (!response.ok) throw new Error(answer.error);
  return { reading: answer, size: text.length };
}

/** The reading and, if heads are off, a summary of the one with every head on. Or else what went wrong. */
async function fetchResult(request) {
  if (!request.text.trim()) return { hint: "Type a sentence above to see what the model does with it." };
  try {
    const reading = await fetchReading(request);
    if (!request.heads_off.length) return { reading };
    const { target, logProbability } = await fetchReading({ ...request, heads_off: [] });
    return { reading, withEveryHead: { target, logProbability } };
  } catch (error) {
    return { error: error.message };
  }
}
