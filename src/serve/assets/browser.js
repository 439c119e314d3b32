// What every page gets. All but the live status works without this.

const STATUS_INTERVAL_MS = 2000;

/**
 * Keeps a part of the page as the server has it now.
 * @param {HTMLElement} part
 * @param {string} source
 */
async function keepLive(part, source) {
  const warning = document.getElementById("lost");
  let shown = "";
  for (;;) {
    await new Promise((resume) => setTimeout(resume, STATUS_INTERVAL_MS));
    if (document.hidden) continue;
    const response = await fetch(source).catch(() => null);
    if (response?.status === 401) location.reload();
    const markup = response?.ok ? await response.text().catch(() => null) : null;
    if (warning) warning.hidden = markup !== null;
    if (markup !== null && markup !== shown) {
      shown = markup;
      part.innerHTML = markup;
    }
  }
}

/**
 * Marks a page without leaving the list that it is in.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} pressed
 */
async function mark(form, pressed) {
  const body = new URLSearchParams({ url: String(new FormData(form).get("url")), mark: pressed.value });
  const response = await fetch(form.action, { method: "POST", body, redirect: "manual" }).catch(() => null);
  if (response?.type !== "opaqueredirect") {
    // Sent the ordinary way, the form shows what is wrong.
    form.classList.add("plain");
    form.requestSubmit(pressed);
    return;
  }
  for (const button of form.querySelectorAll("button")) {
    const isDown = button.dataset.mark === body.get("mark");
    button.setAttribute("aria-pressed", String(isDown));
    button.value = isDown ? "none" : (button.dataset.mark ?? "");
  }
}

document.addEventListener("submit", (event) => {
  const { target, submitter } = event;
  if (!(target instanceof HTMLFormElement && submitter instanceof HTMLButtonElement)) return;
  if (target.matches(".marks:not(.plain)")) {
    event.preventDefault();
    void mark(target, submitter);
  } else if (target.method === "post") {
    sessionStorage.setItem("scroll", JSON.stringify([location.href, window.scrollY]));
  }
});

// A form that leads back to its own page leaves the reader where they were.
const [sentFrom, height] = JSON.parse(sessionStorage.getItem("scroll") ?? "[]");
sessionStorage.removeItem("scroll");
if (sentFrom === location.href) window.scrollTo(0, height);

// On a phone the tabs are one row, which is wider than the screen.
const tab = document.querySelector(".top [aria-current]");
tab?.parentElement?.scrollTo({ left: tab.getBoundingClientRect().left - window.innerWidth / 3 });

const live = document.getElementById("live");
if (live?.dataset.source) void keepLive(live, live.dataset.source);
