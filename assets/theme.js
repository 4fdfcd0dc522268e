// Streamlit tells its theme only through the colour scheme of its own element, which no style sheet can ask for.
if (!window.weighpointTheme) {
  window.weighpointTheme = true;
  const app = document.querySelector(".stApp");
  const note = () => (document.documentElement.dataset.theme = getComputedStyle(app).colorScheme);
  new MutationObserver(note).observe(app, { attributeFilter: ["class"] });
  note();
}
