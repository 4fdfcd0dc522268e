// Only the phone can say that a press is still on its way, or that the server is out of reach.
if (!window.weighpointStatus) {
  window.weighpointStatus = true;
  const app = document.querySelector('[data-testid="stApp"]');
  const banner = Object.assign(document.createElement("div"), { className: "saving-status", role: "status" });
  document.body.append(banner);
  let press = null;

  const question = () => document.querySelector(".asking")?.dataset.key;
  const release = () => {
    press?.button.classList.remove("pressed");
    press = null;
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.(".st-key-narrow .st-key-pair button");
    if (!button || press) return; // the first press is the one that counts
    press = { button, question: question(), time: Date.now() };
    button.classList.add("pressed");
  }, true);

  // The server has dealt with a press once a run ends, even if it ignored it.
  new MutationObserver(() => {
    if (app.dataset.testScriptState === "notRunning") release();
  }).observe(app, { attributeFilter: ["data-test-script-state"] });

  setInterval(() => {
    const isCutOff = document.querySelector(".st-key-narrow") && app.dataset.testConnectionState !== "CONNECTED";
    if (isCutOff || press?.question !== question()) release();
    const waited = press ? Date.now() - press.time : 0;
    const text = isCutOff ? "No connection. The answers shown as saved are safe. Keep this page open; it carries on by itself."
      : waited > 4000 ? "Not saved yet: the connection is slow or lost. Keep this page open."
      : waited > 700 ? "Saving…" : "";
    if (banner.textContent !== text) banner.textContent = text;
  }, 200);
}
