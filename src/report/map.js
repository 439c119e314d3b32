// Makes the map of communities answer to the pointer and the keyboard. It is whole without this.

/**
 * @param {SVGCircleElement} dot
 * @param {SVGCircleElement} other
 * @returns {boolean}
 */
const cites = (dot, other) => (dot.dataset.cites ?? "").split(" ").includes(other.id);

/**
 * @param {SVGCircleElement} dot
 * @returns {string}
 */
const centre = (dot) => `${dot.cx.baseVal.value} ${dot.cy.baseVal.value}`;

/**
 * @param {SVGCircleElement} dot
 * @returns {(Node | string)[]}
 */
function caption(dot) {
  const link = document.createElement("a");
  link.textContent = dot.textContent;
  link.href = dot.dataset.url ?? "";
  return [link, ` · ${dot.dataset.facts}`];
}

/** @param {Element} map */
function enliven(map) {
  /** @type {SVGCircleElement[]} */
  const dots = [...map.querySelectorAll("circle")].filter((circle) => circle.matches(".dot"));
  const lines = document.createElementNS("http://www.w3.org/2000/svg", "path");
  map.querySelector(".citations")?.append(lines);

  /** @param {SVGCircleElement | undefined} chosen */
  const choose = (chosen) => {
    const linked = chosen ? dots.filter((dot) => cites(dot, chosen) || cites(chosen, dot)) : [];
    lines.setAttribute("d", chosen ? linked.map((dot) => `M${centre(chosen)}L${centre(dot)}`).join("") : "");
    for (const dot of dots) {
      dot.classList.toggle("chosen", dot === chosen);
      dot.classList.toggle("faint", chosen !== undefined && dot !== chosen && !linked.includes(dot));
    }
    map.querySelector("figcaption")?.replaceChildren(...(chosen ? caption(chosen) : []));
  };
  /** @returns {SVGCircleElement | undefined} */
  const focused = () => dots.find((dot) => dot === document.activeElement);

  for (const dot of dots) {
    dot.addEventListener("focus", () => choose(dot));
    // A dot that was clicked stays chosen, so that the pointer can travel to its caption.
    dot.addEventListener("pointerenter", () => choose(focused() ?? dot));
    dot.addEventListener("pointerleave", () => choose(focused()));
  }
  map.querySelector("svg")?.addEventListener("click", (event) => choose(dots.find((dot) => dot === event.target)));
  for (const input of map.querySelectorAll("input")) {
    input.addEventListener("change", () => {
      for (const dot of dots) dot.setAttribute("r", dot.dataset[input.value] ?? "");
    });
  }
  map.querySelector("fieldset")?.removeAttribute("hidden");
}

document.querySelectorAll(".map").forEach(enliven);
