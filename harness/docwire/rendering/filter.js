// Adds a filter to the status page. Without this script, the page shows everything.
(() => {
  const box = document.querySelector(".catalog-filter");
  const tableIn = (element) => (element.matches("table") ? element : element.querySelector("table"));
  const words = (cell) => cell.textContent.trim();

  // The theme may wrap a table at any time, so the sections are read afresh for each search.
  function sections() {
    const found = [{ parts: [] }];
    for (let part = box.nextElementSibling; part; part = part.nextElementSibling) {
      if (part.matches("h2, h3")) found.push({ isSymbol: part.matches("h3"), parts: [] });
      found.at(-1).parts.push(part);
    }
    return found.map(({ isSymbol, parts }) => {
      const table = parts.map(tableIn).find(Boolean);
      const isRemoved = !isSymbol && table && words(table.rows[0].cells[0]) === "Removed";
      const path = isSymbol ? words(parts[1].querySelector("code")) + "." : "";
      const rows = [...(isSymbol || isRemoved ? table.tBodies[0].rows : [])].map((row) => ({
        row,
        name: (path + words(row.cells[0])).toLowerCase(),
        verdict: isSymbol ? words(row.cells[1]).replace(/ in \S*[.:#].*/, "") : "Removed",
      }));
      return { parts, rows };
    });
  }

  box.setAttribute("role", "search");
  box.innerHTML = `
    <label>Name <input type="search" placeholder="Symbol or option"></label>
    <label>Verdict <select><option value="">Any</option></select></label>
    <output></output>`;
  const [name, verdict, count] = box.querySelectorAll("input, select, output");
  const verdicts = sections().flatMap(({ rows }) => rows.map((each) => each.verdict));
  for (const each of new Set(verdicts)) verdict.add(new Option(each));

  box.addEventListener("input", () => {
    const wanted = name.value.trim().toLowerCase().replace(/^@/, "");
    const isFiltering = Boolean(wanted || verdict.value);
    let total = 0;
    for (const { parts, rows } of sections()) {
      let matches = 0;
      for (const each of rows) {
        const isMatch = each.name.includes(wanted) && [each.verdict, ""].includes(verdict.value);
        each.row.toggleAttribute("data-filtered", !isMatch);
        if (isMatch) matches += 1;
      }
      for (const part of parts) part.toggleAttribute("data-filtered", isFiltering && !matches);
      total += matches;
    }
    count.value = isFiltering ? `${total} ${total === 1 ? "match" : "matches"}` : "";
  });

  // A link may lead to a section that the filter has hidden.
  addEventListener("hashchange", () => {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    if (!target?.hasAttribute("data-filtered")) return;
    name.value = verdict.value = "";
    box.dispatchEvent(new Event("input"));
    target.scrollIntoView();
  });
})();
