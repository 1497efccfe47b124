const [form, status, player, main] = ["form", "[role=status]", "video", "main"].map((name) => document.querySelector(name));
let latest = 0;

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function search(adapters) {
  document.cookie = `clipglot_token=${encodeURIComponent(form.token.value)}; SameSite=Strict`;
  const response = await fetch("search", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${form.token.value}` },
    body: JSON.stringify({ texts: [form.query.value], k: 12, adapters, explain: true }),
  });
  if (response.status === 401) {
    form.token.hidden = false;
    throw new Error("Enter the service's token.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer.results[0];
}

function card(hit) {
  const id = encodeURIComponent(hit.id), start = hit.moment?.start ?? hit.start ?? 0;
  const at = hit.moment ? `&at=${hit.moment.best_frames[0]}` : "";
  const most = Math.max(1e-6, ...hit.words.map(([, effect]) => effect));
  const words = hit.words.map(([word, effect]) => {
    const mark = element("mark", {}, word);
    mark.style.background = `rgb(255 200 0 / ${Math.max(0, effect / most)})`;
    return mark;
  });
  const play = () => {
    Object.assign(player, { hidden: false, autoplay: true, src: `media?id=${id}#t=${start}` });
    player.scrollIntoView({ block: "nearest" });
  };
  return element("button", { className: "hit", disabled: !hit.media, onclick: play },
    hit.media ? element("img", { src: `thumbnail?id=${id}${at}`, alt: "" }) : "",
    element("bdi", {}, hit.id),
    element("small", {}, `score ${hit.score.toFixed(3)}, from ${start.toFixed(1)} s`),
    element("span", { dir: "auto" }, ...words));
}

player.onerror = () => (status.textContent = "This browser cannot play that file.");
form.onsubmit = async (event) => {
  event.preventDefault();
  const turn = ++latest, query = form.query.value;
  const titles = form.compare.checked ? ["With adapters", "Without adapters"] : ["Results"];
  try {
    const columns = await Promise.all(titles.map((_, number) => search(number === 0)));
    if (turn !== latest) return;
    status.replaceChildren(`${columns[0].length} clips for `, element("bdi", {}, query));
    main.replaceChildren(...columns.map((hits, number) => element("section", {}, element("h2", {}, titles[number]), ...hits.map(card))));
  } catch (error) {
    status.textContent = error.message;
  }
};
