// Lets photos outlast a reload, but not their tab: they are stored encrypted, and only the tab has the key.
const MOST_LOTS = 20;
const A_DAY = 86_400_000;

const finished = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function table() {
  const opening = indexedDB.open("photos");
  opening.onupgradeneeded = () => opening.result.createObjectStore("lots").createIndex("time", "time");
  const database = await finished(opening);
  const lots = database.transaction("lots", "readwrite").objectStore("lots");
  database.close(); // Once the transaction is over.
  return lots;
}

function key() {
  sessionStorage.secret ??= crypto.getRandomValues(new Uint8Array(32)).join();
  const bytes = Uint8Array.from(sessionStorage.secret.split(","));
  return crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
}

async function sealed(blob) {
  const iv = crypto.getRandomValues(new Uint8Array(12));
  return { iv, data: await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await key(), await blob.arrayBuffer()) };
}

async function opened({ iv, data }) {
  return new Blob([await crypto.subtle.decrypt({ name: "AES-GCM", iv }, await key(), data)]);
}

async function prune() {
  const lots = await table();
  const byTime = lots.index("time");
  const stale = await finished(byTime.getAllKeys(IDBKeyRange.upperBound(Date.now() - A_DAY)));
  const surplus = (await finished(byTime.getAllKeys())).slice(0, -MOST_LOTS);
  for (const id of [...stale, ...surplus]) lots.delete(id);
}

export async function store(id, files) {
  const contents = await sealed(new Blob([JSON.stringify(files.map((file) => [file.name, file.size]))]));
  const lot = { time: Date.now(), contents, bytes: await sealed(new Blob(files)) };
  await finished((await table()).put(lot, id));
  await prune();
}

export async function recall(id) {
  const lot = await finished((await table()).get(id));
  const bytes = await opened(lot.bytes);
  let end = 0;
  const contents = JSON.parse(await (await opened(lot.contents)).text());
  return contents.map(([name, size]) => new File([bytes.slice(end, (end += size))], name));
}

prune().catch(() => {});
