// The server ignores presses that come too fast, but only the browser knows that a key is being held,
// that a click is the second half of a slow double click, or that a dialog covers the question.
if (!window.weighpointGuard) {
  window.weighpointGuard = true;
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const isTyping = (event) => event.target.closest?.("input, textarea");
  const isAsking = () => document.querySelector(".st-key-answers");

  addEventListener("keydown", (event) => {
    if (!isAsking() || isTyping(event)) return;
    const isBehindDialog = document.querySelector('[role="dialog"]') && /^(Arrow(Left|Right)|[esu])$/i.test(event.key);
    if (isBehindDialog || (event.repeat && event.key !== "Tab")) swallow(event);
  }, true);

  addEventListener("click", (event) => {
    const card = event.target.closest?.(".st-key-pair .card");
    if (event.detail > 1 && (card || event.target.closest?.(".st-key-pair button"))) return swallow(event);
    if (card && !String(getSelection())) {
      const buttons = [...document.querySelectorAll(".st-key-answers button")];
      (card.previousElementSibling ? buttons.at(-1) : buttons[0])?.click();
    }
    // After a click on a tab, the arrow keys should answer, not change the tab.
    if (event.detail) setTimeout(() => event.target.closest?.('[role="tab"]')?.blur());
  }, true);
}
