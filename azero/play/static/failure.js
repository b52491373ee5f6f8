// A request that fails loses nothing: the page says why, and offers to try again.

import { byId } from "./dom.js";

export function offerRetry(error, retry) {
  byId("failure-reason").textContent = error.message;
  byId("retry").onclick = retry;
  byId("failure").hidden = false;
  document.body.setAttribute("aria-busy", false);
}

export function clearFailure() {
  byId("failure").hidden = true;
  document.body.setAttribute("aria-busy", true);
}

export async function untilItWorks(request) {
  for (;;) {
    clearFailure();
    try {
      return await request();
    } catch (error) {
      await new Promise((retry) => offerRetry(error, retry));
    }
  }
}
