// The forms work without this. With it, a press needs no page load, and one that cannot be sent is kept until it can.
const TOO_SOON = 500; // nobody reads two cards this fast: it is the rest of a double tap
const slot = `weighpoint ${location.pathname}${location.search}`;
const status = document.getElementById("status");
const main = () => document.querySelector("main");
let shownAt = performance.now();
let pending = null;
let wake = () => {};

function keep(body) {
  try {
    if (body) localStorage.setItem(slot, body);
    else localStorage.removeItem(slot);
  } catch {} // private browsing; it is still retried while the page is open
}

function arrive() {
  shownAt = performance.now();
  main().querySelector(".lead")?.focus({ preventScroll: true }); // a screen reader starts at the new question
  const onward = main().querySelector("[data-follow]");
  if (onward) location.replace(onward.href);
}

function show(html) {
  main().outerHTML = html;
  scrollTo(0, 0);
  arrive();
}

async function request(options, headers) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 10000);
  try {
    headers["X-Weighpoint-Script"] = "1";
    const response = await fetch(location.href, { ...options, headers, signal: timeout.signal });
    const html = await response.text();
    const isOurs = html.trimStart().startsWith("<main"); // a hotspot may answer with its own page
    return isOurs && response.status < 500 ? html : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

async function send(body) {
  pending = body;
  main().setAttribute("aria-busy", "true");
  const slow = setTimeout(() => (status.textContent ||= main().dataset.saving), 700);
  const type = () => ({ "Content-Type": "application/x-www-form-urlencoded" });
  let html;
  for (let wait = 500; !(html = await request({ method: "POST", body }, type())); wait = Math.min(2 * wait, 5000)) {
    status.textContent = main().dataset.notSaved;
    await new Promise((resolve) => setTimeout((wake = resolve), wait * (0.5 + Math.random())));
  }
  clearTimeout(slow);
  keep((pending = null));
  status.textContent = "";
  show(html);
}

addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (main().dataset.kind === "trouble") return;
  event.preventDefault();
  const waited = performance.now() - shownAt;
  const isAnswer = "kept" in form.dataset;
  if (pending || (isAnswer && waited < TOO_SOON)) return;
  const pressed = button || form.querySelector("button");
  const fields = new URLSearchParams(new FormData(form));
  fields.set("action", pressed.value);
  fields.set("seconds", waited / 1000);
  pressed.classList.add("pressed");
  if (isAnswer) keep(String(fields));
  send(String(fields));
});

const press = (answer) => main().querySelector(`button[value="${answer}"]`)?.click();

addEventListener("click", (event) => {
  const card = event.target.closest(".card");
  if (card && !String(getSelection())) press(card.previousElementSibling ? "second" : "first");
});

addEventListener("keydown", (event) => {
  if (event.repeat && ["Enter", " "].includes(event.key)) event.preventDefault();
  const side = ["ArrowLeft", "ArrowRight"].indexOf(event.key);
  if (side < 0 || event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  press((side === 1) === (document.dir !== "rtl") ? "second" : "first");
});

addEventListener("online", () => wake());

// A press finds out about a pause or a new round too, so a page that is being answered looks less often.
let lookedAt = 0;
setInterval(async () => {
  const shown = main();
  const idle = performance.now() - Math.max(shownAt, lookedAt);
  if (!shown.dataset.watch || pending || document.hidden || idle < (shown.dataset.kind === "question" ? 12000 : 5000)) return;
  lookedAt = performance.now();
  const html = await request({}, { "X-Weighpoint-Watching": shown.dataset.watch });
  if (html && !pending && shown === main()) show(html);
}, 1000);

let unsent = null;
try {
  unsent = localStorage.getItem(slot);
} catch {}
if (unsent) send(unsent);
else arrive();
