// Pointing at a value marks all that stands for it in its function. A click keeps the mark.
let lit = [];
let isKept = false;

// Text in a drawing has no background, so a rectangle is put behind it.
function addHalo([word, box]) {
  const halo = document.createElementNS(word.namespaceURI, "rect");
  const shape = { x: box.x - 1, y: box.y, width: box.width + 2, height: box.height + 2, rx: 3 };
  for (const [name, value] of Object.entries(shape)) halo.setAttribute(name, value);
  halo.classList.add("halo", word.classList[0]);
  word.parentElement.before(halo);
}

function mark(element) {
  for (const halo of document.querySelectorAll(".halo")) halo.remove();
  for (const other of lit) other.classList.remove("lit");
  const scope = element?.closest("section.function");
  const selector = element?.dataset.v.split(" ").map((v) => `[data-v~="${v}"]`).join(",");
  lit = scope ? [...scope.querySelectorAll(selector)] : [];
  const drawn = lit.filter((it) => it.matches("tspan")).map((it) => [it, it.getBBox()]);
  drawn.forEach(addHalo);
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
