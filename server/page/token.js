// The token. It leaves the address bar at once, and is stored so that a link works in a new tab.

// A proxy may put several daemons under one origin.
const KEY = `hayrake token ${location.pathname}`;

export let token = "";

/** Where the browser forbids storage, the token lasts as long as this tab. */
function storage() {
    try {
        return localStorage;
    } catch {
        return null;
    }
}

/** @param {string} given */
export function setToken(given) {
    token = given;
    storage()?.setItem(KEY, given);
}

/** Takes the token from the URL, or else from storage. Returns whether the URL had one. */
export function takeToken() {
    const pairs = new URLSearchParams(location.hash.slice(1));
    // A plus in a token is no space.
    const given = pairs.get("token")?.replaceAll(" ", "+");
    token ||= storage()?.getItem(KEY) ?? "";
    if (given === undefined) return false;
    pairs.delete("token");
    history.replaceState(null, "", `${location.pathname}${pairs.size ? `#${pairs}` : ""}`);
    setToken(given);
    return true;
}
