// Streamlit gives screen readers a label as it was written, with its Markdown and our escapes in it.
if (!window.weighpointNames) {
  window.weighpointNames = true;
  const MARKS = /\\(\W|_)|:(?:small|gray)\[(.*)\]|:material\/\w+:|\*\*|\u2060/g;
  const spoken = (label) => label.replace(MARKS, (_, escaped, inner) => escaped ?? spoken(inner ?? ""));
  const mended = new WeakMap();
  const mend = (element) => {
    const label = element.getAttribute("aria-label");
    if (!label || mended.get(element) === label || element.closest(".live, .results, .cards")) return;
    mended.set(element, spoken(label));
    if (spoken(label) !== label) element.setAttribute("aria-label", spoken(label));
  };
  const mendWithin = (node) => node.querySelectorAll && [node, ...node.querySelectorAll("[aria-label]")].forEach(mend);
  new MutationObserver((changes) => {
    for (const change of changes) change.type === "attributes" ? mend(change.target) : change.addedNodes.forEach(mendWithin);
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-label"] });
  mendWithin(document.body);
}
