{
  const { run, date, tables, fixes, rejects, changes, seconds, notes } = content.summary;
  const { read = 0, ...statuses } = fixes;
  byId("about").textContent = `Run ${run} of ${date} · ${count(tables.segments)} segments`;
  const headline = [
    ["multilane roads", tables.multilane_roads], ["interchanges", tables.junctions], ["side roads", tables.side_roads],
  ].filter(([, number]) => number !== undefined).map(([name, number]) => [name, count(number)]);
  if (read) headline.push(["of fixes matched", percent((statuses.matched ?? 0) / read, 1)]);
  byId("headline").append(...headline.map(([name, value]) => make("div", {}, make("b", {}, value), make("small", {}, name))));

  const part = (title, rows) => rows.length ? [make("h2", {}, title), ...rows] : [];
  const counted = (numbers) => Object.entries(numbers).map(([name, number]) => row(words(name), count(number)));
  const longest = Math.max(...Object.values(seconds), 0.1);
  byId("summary").append(
    ...part("Rows", counted(tables)),
    ...part("Fixes", counted(fixes)),
    ...part("Rejects", rejects.length ? rejects.map((each) => row(`${each.stage}: ${each.reason}`, count(each.count_all))) : [row("none", "")]),
    ...part("Changes since the run before", counted(changes)),
    ...part("Time", Object.entries(seconds).flatMap(([stage, taken]) => [
      row(stage, `${taken.toFixed(1)} s`), make("div", { className: "bar", style: `width: ${percent(taken / longest)}` }),
    ])),
    ...part("Notes", notes.map((note) => make("p", {}, note))),
  );
  const tabs = [...document.querySelectorAll("nav button")];
  for (const tab of tabs) {
    tab.onclick = () => tabs.forEach((each) => {
      each.ariaPressed = String(each === tab);
      byId(each.dataset.tab).hidden = each !== tab;
    });
  }
}
