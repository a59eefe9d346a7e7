// Pointing at a value marks all that stands for it in its function. A click keeps the mark.
let lit = [];
let isKept = false;

function mark(element) {
  for (const other of lit) other.classList.remove("lit");
  const scope = element?.closest("section.function");
  const selector = element?.dataset.v.split(" ").map((v) => `[data-v~="${v}"]`).join(",");
  lit = scope ? [...scope.querySelectorAll(selector)] : [];
  for (const other of lit) other.classList.add("lit");
}

document.addEventListener("pointerover", (event) => {
  if (!isKept) mark(event.target.closest("[data-v]"));
});

document.addEventListener("click", (event) => {
  const element = event.target.closest("[data-v]");
  isKept = element !== null && !(isKept && lit.includes(element));
  mark(element);
});

// A wide graph starts with its entry block in view.
for (const graph of document.querySelectorAll("svg.flow")) {
  const entry = graph.querySelector(".block rect");
  const middle = entry.x.baseVal.value + entry.width.baseVal.value / 2;
  graph.parentElement.scrollLeft = middle - graph.parentElement.clientWidth / 2;
}
