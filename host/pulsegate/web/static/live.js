// Keeps the parts marked data-live up to date, and asks before a form marked data-sure is sent.
const live = [...document.querySelectorAll("[data-live]")];

async function refresh() {
  try {
    if (!document.hidden) {
      const options = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(5000) };
      const response = await fetch(location.href, options);
      if (response.redirected) return location.assign(response.url);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of live) {
        const fresh = page.getElementById(part.id);
        if (fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
      }
      document.getElementById("stale").hidden = true;
    }
  } catch {
    document.getElementById("stale").hidden = false;
  }
  setTimeout(refresh, live[0].dataset.live);
}

if (live.length) setTimeout(refresh, live[0].dataset.live);
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.sure;
  if (question && !confirm(question)) event.preventDefault();
});
