// The page that asks for the token.

import { get, token } from "./api.js";
import { h } from "./dom.js";
import { form, muted } from "./widgets.js";

export function signInPage(done) {
  // The input has no name, so that no submission could ever put it in a URL.
  const input = h("input", { type: "password", required: true, autocomplete: "off", autofocus: true });

  async function submit() {
    token.set(input.value.trim());
    try {
      await get("v1/datasets", { query: { limit: 1 } });
    } catch (error) {
      token.forget();
      throw error.status === 0 ? error : new Error(error.status === 403 ? error.message : "That is not the service's token.");
    }
    done();
  }

  const where = muted(
    "It is ", h("code", {}, "ARBORMIX_TOKEN"), ", or else in the file that ", h("code", {}, "arbormix serve"),
    " names as it starts. In Python it is ", h("code", {}, "client.token"), ". This tab keeps it until you close it.",
  );
  return h("section", { class: "panel sign-in" }, h("h1", {}, "Sign in"), form("Sign in", submit, h("label", {}, "Token", input), where));
}
