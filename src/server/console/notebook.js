// Draws the elements that sheafdb's Result.show() put in the page.
import { byId } from "./dom.js";
import { GraphView } from "./graph.js";

const { elements, hint } = JSON.parse(byId("data").textContent);
// A notebook may load an output before it gives it any room.
new ResizeObserver((_, observer) => {
  if (document.body.clientWidth === 0) return;
  observer.disconnect();
  new GraphView(document.body, elements, { hint });
}).observe(document.body);
