// Adds a filter to the status page. Without this script, the page shows everything.
(() => {
  const box = document.querySelector(".catalog-filter");
  const tableIn = (element) => (element.matches("table") ? element : element.querySelector("table"));
  const words = (cell) => cell.textContent.trim();

  // A symbol's name begins at its class, or else is the last part of its path.
  function described(path, option) {
    const parts = path.split(".");
    const start = parts.findIndex((part, n) => n > 0 && /^\p{Lu}/u.test(part));
    return { path, option, modules: parts.slice(0, start), symbol: parts.slice(start).join(".") };
  }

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
      const rows = [...(isSymbol || isRemoved ? table.tBodies[0].rows : [])].map((row) => {
        const name = words(row.cells[0]);
        if (isRemoved) return { row, verdict: "Removed", ...described(name, "") };
        const verdict = words(row.cells[1]).replace(/ in \S*[.:#].*/, "");
        return { row, verdict, ...described(words(parts[1].querySelector("code")), name) };
      });
      return { parts, rows };
    });
  }

  // The rows that a dotted name means: those of the narrowest reading that has any.
  function named(name, rows) {
    if (!name) return rows;
    const has = (text) => text.toLowerCase().includes(name.toLowerCase());
    const last = name.split(".").at(-1);
    const readings = [
      (each) => `.${each.path}.`.includes(`.${name}.`) && each.symbol.split(".").includes(last),
      (each) => `${each.path}.`.startsWith(`${name}.`),
      (each) => has(`${each.symbol}.${each.option}`),
      (each) => has(`${each.path}.${each.option}`),
    ];
    for (const reading of readings) {
      if (rows.some(reading)) return rows.filter(reading);
    }
    // The catalog lists a symbol under one path, and the reader may import it by another.
    const [first, ...rest] = name.split(".");
    const isModule = rest.length && rows.some((each) => each.modules.includes(first));
    return isModule ? named(rest.join("."), rows) : [];
  }

  // A call, such as `@Retry(jitter=True)`, means the options that it sets, or else its symbol.
  function wanted(query, rows) {
    const [, start, call] = query.replaceAll("`", "").match(/^@?([^(]*)(.*)/);
    const name = start.trim().replace(/\s*=\s*/, "=").replace(/\s+/g, ".");
    // Only some values have a row of their own, and a flag is not listed under its command.
    const spellings = [name, name.split("=")[0], ...(start.match(/--[\w-]+/) ?? [])];
    const found = spellings.map((each) => named(each, rows)).find((each) => each.length) ?? [];
    const keywords = call.match(/\w+(?=\s*=)/g) ?? [];
    const set = found.filter((each) => keywords.includes(each.option.split("=")[0]));
    return new Set((set.length ? set : found).map((each) => each.row));
  }

  box.setAttribute("role", "search");
  box.innerHTML = `
    <label>Name <input type="search" autocomplete="off" placeholder="Symbol or option"></label>
    <label>Verdict <select autocomplete="off"><option value="">Any</option></select></label>
    <output></output>`;
  const [name, verdict, count] = box.querySelectorAll("input, select, output");
  const controls = Object.entries({ name, verdict });
  const verdicts = sections().flatMap(({ rows }) => rows.map((each) => each.verdict));
  for (const each of new Set(verdicts)) verdict.add(new Option(each));

  function filter() {
    const all = sections();
    const matches = wanted(name.value.trim(), all.flatMap(({ rows }) => rows));
    const isFiltering = Boolean(name.value.trim() || verdict.value);
    let total = 0;
    for (const { parts, rows } of all) {
      const shown = rows.filter((x) => matches.has(x.row) && [x.verdict, ""].includes(verdict.value));
      for (const each of rows) each.row.toggleAttribute("data-filtered", !shown.includes(each));
      for (const part of [...parts, ...parts.map(tableIn).filter(Boolean)]) {
        part.toggleAttribute("data-filtered", isFiltering && !shown.length);
      }
      total += shown.length;
    }
    count.value = isFiltering ? `${total} ${total === 1 ? "match" : "matches"}` : "";
  }

  // The address holds the filter, so that it survives going back, and can be passed on.
  function filterAndRemember() {
    filter();
    const address = new URL(location);
    for (const [key, { value }] of controls) {
      if (value) address.searchParams.set(key, value);
      else address.searchParams.delete(key);
    }
    history.replaceState(history.state, "", address);
  }

  function restore() {
    const remembered = new URLSearchParams(location.search);
    for (const [key, control] of controls) control.value = remembered.get(key) ?? "";
    filter();
  }

  box.addEventListener("input", filterAndRemember);
  addEventListener("popstate", restore);
  restore();

  // A link may lead to a section or a row that the filter has hidden.
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (link?.pathname !== location.pathname || link.search !== location.search) return;
    const target = document.getElementById(decodeURIComponent(link.hash.slice(1)));
    if (!target?.closest("[data-filtered]")) return;
    event.preventDefault();
    location.hash = link.hash;
    name.value = verdict.value = "";
    filterAndRemember();
    target.scrollIntoView();
  });
})();
