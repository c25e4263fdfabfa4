// The token, which lives as long as the tab.
import { byId } from "./dom.js";

const key = "sheaf.token";
let asking = null;

/** A fragment is sent to no server, and this takes it out of the address bar. Returns whether there was one. */
export function takeTokenFromAddress() {
  const given = location.hash.match(/^#token=(.+)$/)?.[1];
  if (!given) return false;
  sessionStorage.setItem(key, decodeURIComponent(given));
  history.replaceState(null, "", location.pathname);
  return true;
}

function ask(wasRefused) {
  const dialog = byId("sign-in");
  const input = dialog.querySelector("input");
  dialog.querySelector(".refused").hidden = !wasRefused;
  dialog.onclose = () => asking && dialog.showModal();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(key, input.value.trim());
      input.value = "";
      asking = null;
      dialog.close();
      resolve(sessionStorage.getItem(key));
    };
  });
}

/** Asks for one unless it has another than `refused`. */
export async function token(refused = null) {
  const known = sessionStorage.getItem(key);
  return known !== null && known !== refused ? known : (asking ??= ask(refused !== null));
}
