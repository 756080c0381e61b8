// Keys, dialogs, ticks and downloads. The server draws everything else.
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const on = (name, handler) => document.addEventListener(name, handler);
const root = document.documentElement;

// This runs before the page is drawn, so that it never flashes in the other theme.
if (localStorage.theme) root.dataset.scheme = localStorage.theme;

function alertWith(text) {
  // A modal dialog covers the page, so the message goes inside it.
  const alert = one("#alert");
  (one("dialog[open]") ?? document.body).append(alert);
  alert.textContent = text;
}
function clearAlert() {
  document.body.append(one("#alert"));
  one("#alert").textContent = "";
}
function messageOf(status, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  return (one("main .empty p", page) ?? page.body).textContent.trim() || `Error ${status}`;
}
const UNREACHABLE = "The server cannot be reached. What you typed is still here; try again.";

on("DOMContentLoaded", () => {
  one("[data-keys-off]").checked = Boolean(localStorage.keysOff);
  if (location.pathname === "/queue") sessionStorage.queue = location.pathname + location.search;
  for (const link of all("[data-queue]")) link.href = sessionStorage.queue ?? "/queue";
  all("[data-ticks]").forEach(showTicks);
  const isLast = (link) => link.pathname === sessionStorage.lastCase;
  if (location.pathname.startsWith("/cases/")) sessionStorage.lastCase = location.pathname;
  else if (location.pathname === "/queue") all("[data-row] a").find(isLast)?.focus();
});

on("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRF-Token"] = one("meta[name=csrf]").content;
  clearAlert();
});
on("htmx:responseError", ({ detail }) => alertWith(messageOf(detail.xhr.status, detail.xhr.responseText)));
on("htmx:sendError", () => alertWith(UNREACHABLE));
on("htmx:afterSwap", ({ target }) => target.id === "dialog" && target.showModal());
on("htmx:confirm", (event) => {
  const most = event.target.dataset.mostBytes;
  const files = most ? [...one("[type=file]", event.target).files] : [];
  if (most && files.reduce((sum, file) => sum + file.size, 0) > most) {
    event.preventDefault();
    alertWith(`Those files are over ${most / 2 ** 20} MB. Send fewer at a time, or use chargebook import.`);
  }
});
on("htmx:xhr:progress", ({ target, detail }) => {
  const bar = target.matches(".drop") && one("progress", target);
  if (bar) Object.assign(bar, { hidden: false, value: detail.loaded / (detail.total || 1) });
});
on("htmx:afterRequest", ({ target }) => {
  if (!target.matches?.(".drop")) return;
  target.reset();
  one("progress", target).hidden = true;
});
document.addEventListener("close", clearAlert, true);

on("click", ({ target }) => {
  const data = target.closest("button")?.dataset ?? {};
  if (data.opens) document.getElementById(data.opens).showModal();
  if ("closes" in data) target.closest("dialog").close();
  if ("theme" in data) {
    const isDark = (root.dataset.scheme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    localStorage.theme = root.dataset.scheme = isDark ? "light" : "dark";
  }
  if (target.id === "alert") clearAlert();
});

function showTicks(table) {
  const count = all("[data-row] :checked", table).length;
  for (const label of all("[data-ticked]", table)) {
    label.textContent = count ? `With the ${count} ticked:` : label.dataset.ticked;
  }
  for (const button of all("[data-needs-ticks]", table)) button.disabled = !count;
}
on("change", ({ target }) => {
  const table = target.closest("[data-ticks]");
  if ("tickAll" in target.dataset) for (const box of all("[data-row] input", table)) box.checked = target.checked;
  if (table) showTicks(table);
  // It would save something other than what the preview shows.
  if (target.name === "reading") for (const each of all("[data-as-read]")) each.disabled = target.value !== "as-read";
  if ("keysOff" in target.dataset) localStorage.keysOff = target.checked ? "yes" : "";
});

on("submit", async (event) => {
  const form = event.target;
  if ("tidy" in form.dataset) {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value);
    form.classList.add("htmx-request");
    location.href = `${form.getAttribute("action")}?${new URLSearchParams(given)}`;
  } else if ("download" in form.dataset) {
    event.preventDefault();
    form.classList.add("htmx-request");
    await download(form).catch(() => alertWith(UNREACHABLE));
    form.classList.remove("htmx-request");
  }
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

async function download(form) {
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  if (response.redirected) return location.assign(response.url);
  if (!response.ok) return alertWith(messageOf(response.status, await response.text()));
  const name = response.headers.get("Content-Disposition").split('"')[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  if (response.headers.has("Export-Number")) {
    htmx.ajax("GET", location.href, { target: "#main", select: "#main", swap: "outerHTML" });
  }
}

let prefix = "";
on("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=file])");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (one("dialog[open]")) return;
  if (key === "Escape") {
    clearAlert();
    if (isTyping) target.blur();
  }
  const isModified = event.metaKey || (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isTyping || isModified || key === "Shift" || localStorage.keysOff) return;
  if (key === "Enter" && target.matches("a, button, summary, input")) return;

  const keys = prefix + key;
  prefix = keys === "g" ? "g " : "";
  const control = all("[data-key]").find((each) => each.dataset.key === keys);
  const rows = all("[data-row]");
  const row = target.closest("[data-row]");
  if (control) {
    // A key that is held down must not approve or confirm one thing after another.
    if (event.repeat) return;
    event.preventDefault();
    control.focus();
    if (control.matches("a, button, [type=radio]")) control.click();
    if (control.value === "own") one(".own select").focus();
  } else if ((keys === "j" || keys === "k") && rows.length) {
    const next = rows[row ? rows.indexOf(row) + (keys === "j" ? 1 : -1) : 0];
    if (next) one("a", next).focus();
  } else if (keys === "x" && row) {
    one("[type=checkbox]", row)?.click();
  } else if (keys === "/") {
    event.preventDefault();
    location.href = "/queue?status=any#search";
  }
});
