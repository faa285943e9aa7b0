const REFRESH_MS = 3000;
const PATIENCE_MS = 15000;

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A page with parts marked data-live fetches itself again. Any other only asks why results are not leaving.
const isLive = document.querySelector("[data-live]") !== null;

// Changes only what differs, so that the focus, a selection and a click under way outlive it.
function bringUpToDate(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const isSameElement = shown.cloneNode().isEqualNode(fresh.cloneNode());
  // A form is replaced whole, so that a button never comes to do something else while it has the focus.
  if (isSameElement && shown.nodeName !== "FORM" && shown.childNodes.length === fresh.childNodes.length) {
    const freshChildren = [...fresh.childNodes];
    for (const [index, child] of [...shown.childNodes].entries()) bringUpToDate(child, freshChildren[index]);
  } else if (isSameElement && shown.id === "stoppages") {
    // A screen reader only announces changes within an element that stays.
    shown.replaceChildren(...fresh.childNodes);
  } else {
    shown.replaceWith(fresh);
  }
}

// What a link or a button does.
function purposeOf(control) {
  return control.form ? control.form.outerHTML : control.outerHTML;
}

function updateKeepingFocus(shown, fresh) {
  const focused = shown.contains(document.activeElement) ? document.activeElement : null;
  const purpose = focused && purposeOf(focused);
  bringUpToDate(shown, fresh);
  if (!focused || focused.isConnected) return;
  const controls = [...document.getElementById(shown.id).querySelectorAll("a, button")];
  controls.find((control) => purposeOf(control) === purpose)?.focus({ preventScroll: true });
}

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    if (document.hidden) return;
    const options = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(PATIENCE_MS) };
    const response = await fetch(isLive ? location.href : "/stoppages", options);
    // The login has ended. A page that is not live may hold someone's work, and stays.
    if (response.redirected) return isLive && location.assign(response.url);
    offline.hidden = response.status < 500;
    if (!offline.hidden) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const unfolded of document.querySelectorAll("details[id][open]")) {
      page.getElementById(unfolded.id)?.setAttribute("open", "");
    }
    for (const shown of document.querySelectorAll("#stoppages, [data-live]")) {
      const fresh = page.getElementById(shown.id);
      // The page has become another, as that of a deleted job does, or one that waits for a result.
      if (isLive && (!fresh || fresh.dataset.reloadOn !== shown.dataset.reloadOn)) return location.reload();
      if (fresh) updateKeepingFocus(shown, fresh);
    }
  } catch {
    offline.hidden = false;
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

if (document.getElementById("stoppages")) setTimeout(refresh, REFRESH_MS);
