const PAGE_ROWS = 200;
const verdictOf = ({ finding }) => (finding && localStorage.getItem(`roadwright ${finding}`)) || "";
const titleOf = (finding) => finding.road ?? capital(words(finding.pattern ?? finding.kind));
let shown = null;
let listedRows = PAGE_ROWS;

function evidenceOf({ kind, trips, days }) {
  return capital(words(kind)) + (trips ? ` · ${count(trips)} trips on ${count(days)} ${days === 1 ? "day" : "days"}` : "");
}

function listFindings() {
  const [kind, text] = [byId("kind").value, byId("search").value.toLowerCase()];
  const chosen = content.findings.filter((each) => (!kind || each.kind === kind) && titleOf(each).toLowerCase().includes(text));
  const items = chosen.slice(0, listedRows).map((finding) => make("button",
    { className: verdictOf(finding), ariaCurrent: String(finding === shown), onclick: () => showFinding(finding) },
    dot(KINDS[finding.kind] ?? PATTERNS[finding.pattern]), make("span", {}, titleOf(finding)),
    make("b", {}, finding.confidence === undefined ? "" : percent(finding.confidence)), make("small", {}, evidenceOf(finding))));
  if (chosen.length > listedRows) {
    const onclick = () => { listedRows += PAGE_ROWS; listFindings(); };
    items.push(make("button", { onclick }, dot("none"), `${count(chosen.length - listedRows)} more`));
  }
  if (!chosen.length) items.push(make("p", {}, "Nothing was found."));
  if (content.unlisted) items.push(make("p", {}, `${count(content.unlisted)} less likely findings are only in the lake's tables.`));
  byId("list").replaceChildren(...items.map((item) => make("li", {}, item)));
  const judged = content.findings.filter(verdictOf).length;
  Object.assign(byId("save"), { hidden: !judged, textContent: `Save verdicts.csv (${count(judged)})` });
}

// Those who take the side road make a second peak. The square root keeps it visible beside the main road's.
function plotOf({ across, apart_m: apart, side }) {
  const [width, height, reach] = [310, 80, (across.length * content.binMetres) / 2];
  const [step, tallest] = [width / across.length, Math.sqrt(Math.max(...across, 1))];
  const bars = across.map((fixes, n) => {
    const [right, tall] = [(n + 0.5) * content.binMetres - reach, (height * Math.sqrt(fixes)) / tallest];
    const fill = (side === "left" ? -right : right) > 0.6 * apart ? KINDS.side_road : "#647187";
    return draw("rect", { x: n * step, y: height - tall, width: step - 1, height: tall, fill }, draw("title", {}, `${count(fixes)} fixes`));
  });
  const labels = [[0, "start", `${reach} m left`], [width / 2, "middle", "mapped line"], [width, "end", `${reach} m right`]];
  return draw("svg", { viewBox: `0 0 ${width} ${height + 14}`, role: "img", "aria-label": "Fixes by their distance from the main road" },
    ...bars, ...labels.map(([x, anchor, text]) => draw("text", { x, y: height + 12, "text-anchor": anchor }, text)));
}

function describe(finding) {
  const verdicts = [["accepted", "It is real"], ["rejected", "It is not"]].map(([verdict, label]) => make("button", {
    ariaPressed: String(verdictOf(finding) === verdict),
    onclick() {
      localStorage.setItem(`roadwright ${finding.finding}`, verdictOf(finding) === verdict ? "" : verdict);
      describe(finding);
    },
  }, label));
  const close = make("button", { className: "close", ariaLabel: "Close", onclick: () => { byId("detail").hidden = true; } }, "×");
  byId("detail").replaceChildren(close, make("h3", {}, titleOf(finding)), make("p", {}, evidenceOf(finding)));
  if (finding.across) {
    byId("detail").append(make("p", {}, `${count(finding.length_m)} m long, ${count(finding.apart_m)} m to the ${finding.side}. Fixes across the road:`), plotOf(finding));
  }
  if (finding.finding) byId("detail").append(make("p", {}, content.asks[finding.kind]), make("div", {}, ...verdicts));
  byId("detail").hidden = false;
  listFindings();
}

function showFinding(finding) {
  describe(shown = finding);
  const bounds = finding.line.reduce((box, place) => box.extend(place), new maplibregl.LngLatBounds());
  map.fitBounds(bounds, { padding: Math.min(innerHeight, innerWidth) / 5, maxZoom: 17, duration: 900 });
}

byId("save").onclick = () => {
  const lines = content.findings.filter(verdictOf).map((each) => `${each.finding},${verdictOf(each)}\n`);
  const href = URL.createObjectURL(new Blob(["finding,verdict\n", ...lines], { type: "text/csv" }));
  make("a", { href, download: "verdicts.csv" }).click();
};
byId("kind").append(new Option("All kinds", ""), ...[...new Set(content.findings.map(({ kind }) => kind))].map((kind) => new Option(capital(words(kind)), kind)));
byId("kind").onchange = byId("search").oninput = listFindings;
listFindings();
