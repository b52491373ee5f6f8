const tab = Math.random().toString(36).slice(2); // lets the server keep this page's search trees

// A request that is aborted stops its search on the server.
export async function ask(route, question, signal) {
  const request = question && {
    signal,
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ tab, ...question }),
  };
  const response = await fetch(`api/${route}`, request).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => ({ error: `The server's answer cannot be read (status ${response.status}).` }));
  if (!response.ok || answer.error) throw Object.assign(new Error(answer.error), answer);
  return answer;
}
