// Shows the frames that engine/figures/_frames.py has worked out. Nothing is calculated here.
const KINDS = { 4: ["caught", "missed", "alarm", "cleared"], 5: ["caught", "missed", "alarm", "reviewed", "cleared"] };
const KEY_PAUSE_MS = 350; // a held arrow key sends one value, when it rests
const LOST_MS = 4000; // after this, a value that the server has not answered is given up

const made = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// Keeps the elements that are there, so that a slider is never replaced under the hand.
const fill = (parent, count, make) => {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make());
  return [...parent.children];
};

const mark = (plot, [across, down]) =>
  Object.assign(plot.querySelector("i").style, { left: `${across / 10}%`, top: `${down / 10}%` });

function drawCrowd(box, kinds, { people, columns }) {
  const names = KINDS[kinds.length];
  fill(box.querySelector("p"), kinds.length, () => made("span")).forEach((legend, place) => {
    legend.className = names[place];
    legend.textContent = kinds[place][1];
  });
  const svg = box.querySelector("svg");
  svg.setAttribute("viewBox", `0 0 ${columns} ${people / columns}`);
  let at = 0;
  fill(svg, kinds.length, () => document.createElementNS(svg.namespaceURI, "path")).forEach((path, place) => {
    let squares = "";
    for (const end = at + kinds[place][0]; at < end; at++) squares += `M${at % columns} ${Math.floor(at / columns)}h.84v.84h-.84`;
    path.setAttribute("d", squares);
    path.setAttribute("class", names[place]);
  });
}

function show(root, data, frame) {
  root.classList.toggle("waiting", !frame);
  if (!frame) return;
  root.querySelector(".sentence h3").textContent = frame.sentence;
  const card = () => made("div", {}, made("dt"), made("dd", {}, made("b"), made("span")), made("dd"));
  fill(root.querySelector(".key-figures"), data.titles.length, card).forEach((figure, place) => {
    figure.firstChild.textContent = data.titles[place];
    figure.querySelector("b").textContent = frame.figures[place];
    figure.querySelector("span").textContent = frame === data.now ? data.intervals[place] : "";
    figure.lastChild.textContent = frame.rivals[place];
  });
  drawCrowd(root.querySelector(".crowd"), frame.crowd, data.crowd);
  const cost = root.querySelector(".cost"), curve = frame.curve ?? data.now.curve;
  cost.querySelector("polyline").setAttribute("points", curve.path);
  [cost.querySelector(".bottom").textContent, cost.querySelector(".top").textContent] = curve.ends;
  mark(cost, frame.onCurve);
  mark(root.querySelector(".roc"), frame.onRoc);
  const row = () => made("p", {}, made("span"), made("span", { className: "bar" }, made("i")), made("b"));
  fill(root.querySelector(".groups div"), data.groups.length, row).forEach((group, place) => {
    group.firstChild.textContent = group.firstChild.title = data.groups[place];
    group.querySelector("i").style.width = `${frame.groups[place][0]}%`;
    group.lastChild.textContent = frame.groups[place][1];
  });
}

function label(input, text) {
  input.parentElement.querySelector("output").textContent = text;
  input.setAttribute("aria-valuetext", text);
}

function settle(root) {
  const data = root.latest, state = root.state;
  clearTimeout(state.lost);
  Object.assign(state, { data, held: null, sent: null });
  root.classList.toggle("brief", data.isBrief);
  root.querySelector(".sentence span").textContent = data.remark;
  root.querySelector(".groups").hidden = !data.groups.length;
  root.querySelector(".crowd h4").textContent = data.crowd.title;
  root.querySelector(".roc polyline").setAttribute("points", data.roc);
  fill(root.querySelector(".cost .ticks"), data.axis.length, () => made("small")).forEach((tick, place) => {
    tick.style.left = `${data.axis[place][0]}%`;
    tick.textContent = data.axis[place][1];
  });
  const control = () => made("label", {}, made("span"), made("output", { ariaHidden: "true" }), made("input", { type: "range" }));
  fill(root.querySelector(".controls"), data.sliders.length, control).forEach((own, place) => {
    const slider = data.sliders[place], input = own.lastChild;
    own.firstChild.textContent = input.ariaLabel = slider.title;
    Object.assign(input, { name: slider.name, max: slider.values.length - 1, disabled: data.isLocked });
    input.value = slider.place;
    label(input, slider.labels[slider.place]);
  });
  show(root, data, data.now);
}

function listen(root) {
  const state = (root.state = {});
  const sliderOf = (input) => state.data.sliders.find((slider) => slider.name === input.name);
  const send = (input) => {
    clearTimeout(state.resting);
    if (!state.held) return;
    const slider = sliderOf(input);
    if (+input.value === slider.place && !state.sent) return settle(root);
    Object.assign(state, { held: null, sent: `${Date.now()}`, lost: setTimeout(() => settle(root), LOST_MS) });
    root.send("moved", { slider: slider.name, value: slider.values[input.value], press: state.sent });
  };
  root.addEventListener("input", ({ target: input }) => {
    const slider = sliderOf(input), frame = +input.value === slider.place ? state.data.now : slider.frames[input.value];
    clearTimeout(state.lost);
    state.held = input;
    label(input, slider.labels[input.value]);
    show(root, state.data, frame);
    const threshold = root.querySelector("input[name=threshold]");
    if (frame && input !== threshold) {
      threshold.value = frame.threshold[0];
      label(threshold, frame.threshold[1]);
    }
  });
  root.addEventListener("pointerdown", () => (state.isPointing = true));
  root.addEventListener("keydown", () => (state.isPointing = false));
  root.addEventListener("change", ({ target: input }) => {
    clearTimeout(state.resting);
    if (state.isPointing) send(input);
    else state.resting = setTimeout(() => send(input), KEY_PAUSE_MS);
  });
  // A drag that ends where it began changes nothing, and so sends no change.
  for (const end of ["pointerup", "focusout"]) root.addEventListener(end, () => setTimeout(() => state.held && send(state.held)));
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".live");
  Object.assign(root, { latest: data, send: setTriggerValue });
  if (!root.state) listen(root);
  // An answer to an earlier move must not pull the slider back.
  if (!root.state.held && (!root.state.sent || root.state.sent === data.press)) settle(root);
}
