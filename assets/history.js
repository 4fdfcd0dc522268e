// Streamlit adds a history entry each time a page writes an id into its address, so Back would seem to do nothing.
if (!window.weighpointHistory) {
  window.weighpointHistory = true;
  const push = history.pushState.bind(history);
  history.pushState = (state, unused, url) =>
    new URL(url, location.href).pathname === location.pathname
      ? history.replaceState(state, unused, url)
      : push(state, unused, url);
}
