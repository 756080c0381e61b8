const cases = [...document.querySelectorAll(".cases details")];
const opener = document.getElementById("open");
document.querySelector(".tools").hidden = cases.length < 2;

document.getElementById("find").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const each of cases) {
    const text = each.textContent.toLowerCase();
    each.hidden = !words.every((word) => text.includes(word));
  }
  for (const section of document.querySelectorAll(".cases")) {
    section.hidden = !section.querySelector("details:not([hidden])");
  }
  document.getElementById("nothing").hidden = cases.some((each) => !each.hidden);
});

opener.addEventListener("click", () => {
  const opening = opener.textContent === "Open all";
  for (const each of cases) each.open = opening;
  opener.textContent = opening ? "Close all" : "Open all";
});
