const HUES = ["#4cc9f0", "#f77f9e", "#7ae582", "#b79cff", "#ff9f5a", "#4ee1c1", "#7aa2ff", "#e6a8e0"];
const PATTERNS = {
  trumpet: "#ff9f5a", diamond: "#4cc9f0", partial_cloverleaf: "#7ae582", cloverleaf: "#1faa59", roundabout: "#f77f9e",
  butterfly: "#b79cff", turbine: "#5470ff", t_shape: "#d9b38c", other: "#c5cdd9",
};
const KINDS = { side_road: "#ffd23f", missing_road: "#ff5d5d", wrong_way: "#ff4fd8", banned_turn: "#ff8c1a" };
const GATES = { main_to_side: "#5ee08a", side_to_main: "#ff5d5d", both: "#ffffff" };
const CHANGES = { added: "#39ff88", removed: "#ff3860", data_changed: "#ffffff" };
const SCALES = [0, 25e3, 50e3, 1e5, 25e4, 5e5, 1e6, 25e5, 5e6, 1e7, 25e6];

// An archive arrives as scripts, each of which hands one chunk to gotChunk.
const chunks = new Map();
const waiting = new Map();
function gotChunk(name, text) {
  waiting.get(name)(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)));
}
function chunk(name) {
  if (!chunks.has(name)) {
    chunks.set(name, new Promise((resolve, onerror) => {
      waiting.set(name, resolve);
      document.head.append(make("script", { src: `tiles/${name}.js`, onerror }));
    }));
  }
  return chunks.get(name);
}
function archive(name) {
  const size = content.chunkBytes;
  return new pmtiles.PMTiles({
    getKey: () => name,
    async getBytes(offset, length) {
      const first = Math.floor(offset / size);
      const needed = Array.from({ length: Math.ceil((offset + length) / size) - first }, (_, n) => first + n);
      const whole = new Blob(await Promise.all(needed.map((number) => chunk(`${name}-${number}`))));
      return { data: await whole.slice(offset - first * size, offset - first * size + length).arrayBuffer() };
    },
  });
}
const protocol = new pmtiles.Protocol();
for (const name of content.layers) protocol.add(archive(name));
maplibregl.addProtocol("pmtiles", protocol.tile);

const colourBy = (property, colours) => ["match", ["get", property], ...Object.entries(colours).flat(), "#888"];
const byZoom = (...stops) => ["interpolate", ["exponential", 1.4], ["zoom"], ...stops];
const byRank = (...values) => ["step", ["get", "rank"], values[0], 2, values[1], 5, values[2]];
const tiled = (source, layer) => content.layers.includes(source) ? [{ id: source, source, "source-layer": "features", ...layer }] : [];
const line = (paint) => ({ type: "line", layout: { "line-cap": "round", "line-join": "round" }, paint });
const circle = (colour, radius) => ({
  type: "circle",
  paint: { "circle-color": colour, "circle-radius": radius, "circle-stroke-color": "#0d1117", "circle-stroke-width": 1.5 },
});

const located = content.findings.map((finding, number) => ({ ...finding, number })).filter(({ finding }) => finding);
function findingLayers(id, isOwn) {
  const kinds = Object.keys(KINDS).filter(isOwn);
  if (!located.some(({ kind }) => kinds.includes(kind))) return [];
  const own = (type) => ["all", ["in", ["get", "kind"], ["literal", kinds]], ["==", ["geometry-type"], type]];
  const colour = colourBy("kind", KINDS);
  return [
    { id, source: "findings", filter: own("LineString"), ...line({ "line-color": colour, "line-width": byZoom(11, 3, 17, 6) }) },
    { id: `${id}-marks`, source: "findings", filter: own("Point"), maxzoom: 13, ...circle(colour, 4.5) },
  ];
}

const roads = ["roads3", "roads2", "roads1", "roads0"].flatMap((band) => tiled(band, line({
  "line-color": byRank("#9aa7bb", "#647187", "#39434f"),
  "line-width": byZoom(6, byRank(0.8, 0.5, 0.3), 12, byRank(1.6, 1.1, 0.6), 17, byRank(6, 4.5, 3)),
})));
const changed = colourBy("change", CHANGES);
const GROUPS = [
  { title: "Multilane roads", layers: [
    ...tiled("carriageways", line({ "line-color": ["match", ["get", "hue"], ...HUES.flatMap((hue, n) => [n, hue]), "#888"], "line-width": byZoom(6, 1, 12, 2, 17, 5) })),
    ...tiled("centrelines", { minzoom: 14, ...line({ "line-color": "#fff", "line-width": 1.2, "line-dasharray": [3, 3] }) }),
  ] },
  { title: "Changes", key: CHANGES, layers: [
    ...tiled("changes", line({ "line-color": changed, "line-width": byZoom(8, 1.5, 17, 5) })),
    ...tiled("changes", { id: "changed-points", filter: ["==", ["geometry-type"], "Point"], ...circle(changed, 10) }),
  ] },
  { title: "Interchanges", key: PATTERNS, layers: tiled("junctions", circle(colourBy("pattern", PATTERNS), byZoom(6, 3, 12, 6, 16, 9))) },
  { title: "Side roads", key: GATES, layers: [
    ...findingLayers("side-roads", (kind) => kind === "side_road"),
    ...tiled("access_points", { minzoom: 13, ...circle(colourBy("kind", GATES), byZoom(13, 3.5, 17, 7)) }),
  ] },
  { title: "Map issues", key: Object.fromEntries(Object.entries(KINDS).slice(1)), layers: findingLayers("issues", (kind) => kind !== "side_road") },
].filter(({ layers }) => layers.length);

const features = located.flatMap(({ kind, number, line: places }) => [
  { type: "LineString", coordinates: places }, { type: "Point", coordinates: places[places.length >> 1] },
].map((geometry) => ({ type: "Feature", geometry, properties: { kind, number } })));
const map = new maplibregl.Map({
  container: "map", bounds: content.bounds, fitBoundsOptions: { padding: 30, maxZoom: 16 }, maxZoom: 19, hash: true,
  attributionControl: { compact: false, customAttribution: content.isOsm ? "© OpenStreetMap contributors" : [] },
  style: {
    version: 8,
    sources: {
      ...Object.fromEntries(content.layers.map((name) => [name, { type: "vector", url: `pmtiles://${name}` }])),
      findings: { type: "geojson", data: { type: "FeatureCollection", features } },
    },
    layers: [{ id: "night", type: "background", paint: { "background-color": "#0d1117" } }, ...roads, ...GROUPS.flatMap(({ layers }) => layers)],
  },
});
map.addControl(new maplibregl.NavigationControl({ showCompass: false }), "bottom-right");
map.addControl(new maplibregl.ScaleControl(), "bottom-left");
map.once("idle", () => { document.body.dataset.drawnMs = Math.round(performance.now()); });

for (const { title, key = {}, layers } of GROUPS) {
  const onchange = ({ target }) => layers.forEach(({ id }) => map.setLayoutProperty(id, "visibility", target.checked ? "visible" : "none"));
  byId("layers").append(
    make("label", {}, make("input", { type: "checkbox", checked: true, onchange }), ` ${title}`),
    ...Object.entries(key).map(([name, colour]) => make("small", {}, dot(colour), ` ${words(name)}`)),
  );
}
byId("layers").hidden = !GROUPS.length;

const [shownScale, slider] = byId("scale").children;
byId("scale").hidden = !("selection" in content.summary.tables);
slider.max = SCALES.length - 1;
shownScale.value = "every scale";
slider.oninput = () => {
  const scale = SCALES[slider.value];
  shownScale.value = scale ? `1:${count(scale)}` : "every scale";
  for (const { id } of map.getStyle().layers.filter(({ id }) => /^(roads|carriageways|centrelines)/.test(id))) {
    map.setFilter(id, [">=", ["coalesce", ["get", "max_scale"], 0], scale]);
  }
};

map.on("click", ({ point: { x, y }, lngLat }) => {
  const [feature] = map.queryRenderedFeatures([[x - 5, y - 5], [x + 5, y + 5]]);
  if (!feature) return;
  const { hue, rank, number, ...about } = feature.properties;
  if (number !== undefined) return showFinding(content.findings[number]);
  const rows = Object.entries(about).map(([name, value]) => row(words(name), value.toLocaleString("en")));
  new maplibregl.Popup({ closeButton: false }).setLngLat(lngLat).setDOMContent(make("div", {}, ...rows)).addTo(map);
});
