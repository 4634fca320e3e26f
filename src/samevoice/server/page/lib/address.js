// Addresses such as #person?label=speaker-7 hold all that a view needs, so reload and Back work.
export const address = (view, parameters = {}) => `#${view}${queryString(parameters)}`;

export function here() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function go(view, parameters) {
  if (location.hash === address(view, parameters)) refresh();
  else location.assign(address(view, parameters));
}

// As `go`, but Back leaves out the present address.
export function redirect(view, parameters) {
  history.replaceState(null, "", address(view, parameters));
  refresh();
}

// Has the present view read the server's state again.
export const refresh = () => dispatchEvent(new Event("changed"));

export function queryString(parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== "")));
  return query && `?${query}`;
}
