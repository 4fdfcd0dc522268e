// Streamlit adds a history entry each time a page writes an id into its address, so Back would seem to do nothing.
if (!window.weighpointHistory) {
  window.weighpointHistory = true;
  const push = history.pushState.bind(history);
  history.pushState = (state, unused, url) => {
    if (new URL(url, location.href).pathname === location.pathname) return history.replaceState(state, unused, url);
    // A set-up that is left has often been finished, and Back would find it empty.
    const left = new URL(location.href);
    left.searchParams.delete("form");
    history.replaceState(history.state, unused, left);
    push(state, unused, url);
  };
}
