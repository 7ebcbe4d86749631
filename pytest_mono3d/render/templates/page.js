// Names reach the page only through textContent. `gallery` is views/gallery.py's `contents`.
function add(parent, tag, text = "", attributes = {}) {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent.appendChild(made);
}

const WIDTH = 170;

function corners([x, z, length, width, yaw]) {
  const at = (along, across) => [
    x + (along * length * Math.cos(yaw) + across * width * Math.sin(yaw)) / 2,
    z + (across * width * Math.cos(yaw) - along * length * Math.sin(yaw)) / 2,
  ];
  // Round the box from the middle of its front, then in to its centre.
  return [at(1, 0), at(1, 1), at(-1, 1), at(-1, -1), at(1, -1), at(1, 0), at(0, 0)];
}

function drawFromAbove(card, object) {
  const boxes = [[object.near, "truth near"], [object.label, "truth"], [object.old, "baseline"], [object.new, "model"]]
    .filter(([box]) => box).map(([box, colour]) => [corners(box), colour]);
  if (!boxes.length) return;
  const points = boxes.flatMap(([outline]) => outline);
  const [xs, zs] = [0, 1].map(axis => points.map(point => point[axis])).map(own => [Math.min(...own), Math.max(...own)]);
  const span = 1.3 * Math.max(xs[1] - xs[0], zs[1] - zs[0], 3);
  const [left, top] = [(xs[0] + xs[1] - span) / 2, (zs[0] + zs[1] + span) / 2];
  const across = x => (x - left) / span * WIDTH, down = z => (top - z) / span * WIDTH;
  const svg = add(card, "svg", "", { viewBox: `0 0 ${WIDTH} ${WIDTH}`, role: "img", "aria-label": "From above", class: "above" });
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const step = power * [1, 2, 5, 10].find(factor => span / (power * factor) <= 5);
  for (let x = Math.ceil(left / step) * step; x < left + span; x += step) {
    add(svg, "line", "", { x1: across(x), x2: across(x), y1: 0, y2: WIDTH, class: "grid" });
  }
  for (let z = Math.floor(top / step) * step; z > top - span; z -= step) {
    add(svg, "line", "", { x1: 0, x2: WIDTH, y1: down(z), y2: down(z), class: "grid" });
    if (down(z) > 11) add(svg, "text", `${z} m`, { x: 2, y: down(z) - 2 });
  }
  for (const [outline, colour] of boxes) {
    add(svg, "path", "", { d: `M${outline.map(([x, z]) => [across(x), down(z)]).join("L")}`, class: `footprint ${colour}` });
  }
}

function drawTrack(card, [number, now]) {
  const [times, ...depths] = gallery.tracks[number];
  const known = depths.flat().filter(depth => depth !== null);
  const [low, high] = [Math.floor(Math.min(...known)), Math.floor(Math.max(...known)) + 1];
  const [first, last] = [times[0], times.at(-1)];
  const across = time => 32 + (time - first) / (last - first || 1) * (WIDTH - 38);
  const down = depth => 8 + (high - depth) / (high - low) * 62;
  const svg = add(card, "svg", "", { viewBox: `0 0 ${WIDTH} 88`, role: "img", "aria-label": "Depth over time", class: "track" });
  for (const depth of [low, high]) add(svg, "text", `${depth} m`, { x: 2, y: down(depth) + 3 });
  add(svg, "text", `depth over ${last - first + 1} frames`, { x: WIDTH - 6, y: 84, "text-anchor": "end" });
  add(svg, "line", "", { x1: across(now), x2: across(now), y1: 4, y2: 74, class: "zero" });
  for (const [index, colour] of [[2, "baseline"], [0, "truth"], [1, "model"]]) {
    const own = depths[index] ?? [];
    const steps = own.map((depth, i) => depth === null ? "" : `${own[i - 1] == null ? "M" : "L"}${across(times[i])},${down(depth)}h0`);
    add(svg, "path", "", { d: steps.join(""), class: colour });
  }
}

function answer(object, side, unit) {
  const [error, score] = [object[`${side}Error`], object[`${side}Score`]];
  if (error !== undefined) return `${error.toFixed(2)} ${unit}`;
  const scored = score === undefined ? "" : `score ${score.toFixed(2)}`;
  if (object.unlabelled) return scored || "nothing there";
  return [object[`${side}Missed`] ? "missed" : "found", scored].filter(Boolean).join(", ");
}

function showObjects(holder, name) {
  holder.replaceChildren();
  const selection = gallery.selections[name] ?? [];
  if (selection.length) holder.append(document.querySelector("#legend").content.cloneNode(true));
  for (const [listRow, rows] of selection) {
    const { title, unit, objects } = gallery.lists[listRow];
    add(holder, "h3", title);
    if (!rows.length) add(holder, "p", "None.", { class: "hint" });
    const cards = add(holder, "div", "", { class: "cards" });
    for (const object of rows.map(row => objects[row])) {
      const card = add(cards, "figure"), caption = add(card, "figcaption");
      const [caseName, frame, className] = object.at, box = object.label ?? object.new ?? object.old;
      add(caption, "b", `${caseName} / ${frame}`);
      add(caption, "span", box ? `${className}, x\u00a0${box[0].toFixed(1)}, z\u00a0${box[1].toFixed(1)}` : className);
      if (object.pixels) add(caption, "span", `no 3D values; image box ${object.pixels.join(", ")}`, { class: "hint" });
      if (gallery.compared && (object.newError === undefined || object.oldError !== undefined)) {
        add(caption, "span", `baseline: ${answer(object, "old", unit)}`, { class: "hint" });
      }
      add(caption, "span", `this model: ${answer(object, "new", unit)}`);
      if ("difference" in object) add(caption, "span", `difference: ${object.difference} ${unit}`);
      drawFromAbove(card, object);
      if (object.track) drawTrack(card, object.track);
    }
  }
}

function filterRows(section) {
  const words = section.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const statuses = [...section.querySelectorAll(":checked")].map(box => box.value);
  const rows = [...section.querySelector("tbody").rows];
  for (const row of rows) {
    const text = [...row.cells].map(cell => cell.textContent).concat(row.dataset.cause).join(" ").toLowerCase();
    row.hidden = !statuses.includes(row.dataset.status) || !words.every(word => text.includes(word));
  }
  const shown = rows.filter(row => !row.hidden).length;
  section.querySelector("output").textContent = shown < rows.length ? `${shown} of ${rows.length} shown` : "";
}

document.addEventListener("input", event => filterRows(event.target.closest(".filtered")));

const dialog = document.querySelector("dialog");
document.addEventListener("click", event => {
  const cause = event.target.closest("a[data-cause]");
  if (cause) {
    document.querySelector("#gates [type=search]").value = cause.dataset.cause;
    filterRows(document.querySelector("#gates"));
  }
  const chosen = event.target.closest("[data-objects]");
  if (!chosen) return;
  const [reason, ...details] = (chosen.dataset.message ?? "").split("\n");
  dialog.querySelector("h2").textContent = chosen.dataset.name ?? chosen.cells[0].textContent;
  dialog.querySelector(".reason").textContent = reason;
  dialog.querySelector("pre").textContent = details.join("\n");
  Object.assign(dialog.querySelector("details"), { hidden: !details.length, open: !chosen.dataset.objects });
  showObjects(dialog.querySelector(".objects"), chosen.dataset.objects);
  dialog.showModal();
  dialog.scrollTop = 0;
});

if (gallery.overall) showObjects(document.querySelector("#worst .objects"), gallery.overall);
