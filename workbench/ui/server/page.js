// Runs before Streamlit's own script. address.py is the other half.
{
  // Streamlit would first look for its server below the page's path.
  window.__streamlit = { BACKEND_BASE_URL: new URL(".", location).href };

  // It makes a step of history for each change of the address. Back should pass over keystrokes
  // and pins, and over the moment in which a page has no address yet.
  const place = (url) => {
    const { pathname, searchParams } = new URL(url, location);
    for (const passing of ["text", "pin", "returned"]) searchParams.delete(passing);
    return `${pathname}?${searchParams}`;
  };
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const isFirst = !location.search && new URL(url, location).pathname === location.pathname;
    if (isFirst || place(url) === place(location)) history.replaceState(state, title, url);
    else push(state, title, url);
  };

  // A run may also bring an older address by arriving late, so Back and Forward mark theirs.
  addEventListener("popstate", () => {
    const url = new URL(location);
    url.searchParams.set("returned", Date.now());
    history.replaceState(history.state, "", url);
  });

  // A reviewer's name belongs to the browser, not to an address that is passed around.
  addEventListener("input", ({ target }) => {
    if (target.ariaLabel !== "Your name") return;
    document.cookie = `workbench-author=${encodeURIComponent(target.value)}; max-age=31536000; samesite=strict`;
  });
}
