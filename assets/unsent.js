// A form sends nothing until its button is pressed, so a look at another tab would lose what was typed in it.
// The text is kept in this page's memory, by study and box, until the form is sent.
if (!window.weighpointUnsent) {
  window.weighpointUnsent = true;
  const BOXES = '[data-testid="stForm"] :is([data-testid="stTextInput"] input:not([type="password"]), textarea)';
  const unsent = new Map();
  const keyOf = (box) => {
    const own = box.closest('[data-testid="stElementContainer"]')?.className.match(/st-key-\S+/);
    return own && `${new URLSearchParams(location.search).get("study")} ${own[0]}`;
  };
  const forget = (form) => form?.querySelectorAll("input, textarea").forEach((box) => unsent.delete(keyOf(box)));
  addEventListener("input", ({ target }) => target.matches?.(BOXES) && keyOf(target) && unsent.set(keyOf(target), target.value), true);
  addEventListener("click", ({ target }) => forget(target.closest?.('[data-testid="stFormSubmitButton"]')?.closest('[data-testid="stForm"]')), true);
  const restore = (box) => {
    const text = unsent.get(keyOf(box));
    if (text === undefined || text === box.value) return;
    // React hears only of a value that is set as typing sets it.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, text);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  };
  new MutationObserver((changes) => {
    if (unsent.size) for (const { addedNodes } of changes) addedNodes.forEach((node) => node.querySelectorAll?.(BOXES).forEach(restore));
  }).observe(document.body, { subtree: true, childList: true });
}
