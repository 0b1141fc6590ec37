// A form can send only files, so each dropped or chosen folder is zipped here. What is dropped is sent at once,
// unless the form has data-folders="hold".
const LEFT_OUT = new Set([".git", "node_modules", ".venv", "venv", "__pycache__", ".tox", ".gradle"]);
const BUILT_BY = { target: ["Cargo.toml", "pom.xml"], build: ["build.gradle", "build.gradle.kts"] };
const MOST_FILES = 5000;

const CRC = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});
const crc32 = (bytes) => ~bytes.reduce((crc, byte) => CRC[(crc ^ byte) & 255] ^ (crc >>> 8), ~0) >>> 0;
const u16 = (...values) => Uint8Array.from(values.flatMap((value) => [value, value >>> 8]));
const u32 = (...values) => u16(...values.flatMap((value) => [value, value >>> 16]));

// Uncompressed, with names in UTF-8 and the date 1 January 1980.
async function zipped(name, files) {
  const [contents, index] = [[], []];
  let offset = 0;
  for (const [path, file] of files) {
    const [label, bytes] = [new TextEncoder().encode(path), new Uint8Array(await file.arrayBuffer())];
    const about = [u16(20, 0x800, 0, 0, 33), u32(crc32(bytes), bytes.length, bytes.length), u16(label.length, 0)];
    contents.push(u32(0x04034b50), ...about, label, bytes);
    index.push(u32(0x02014b50), u16(20), ...about, u16(0, 0, 0), u32(0, offset), label);
    offset += 30 + label.length + bytes.length;
  }
  const directory = new Blob(index);
  const end = [u32(0x06054b50), u16(0, 0, files.length, files.length), u32(directory.size, offset), u16(0)];
  return new File([...contents, directory, ...end], `${name}.zip`);
}

const isLeftOut = (name, hasSibling) => LEFT_OUT.has(name) || (Object.hasOwn(BUILT_BY, name) && BUILT_BY[name].some(hasSibling));

async function* filesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (let more; (more = await new Promise((...ends) => reader.readEntries(...ends))).length; ) entries.push(...more);
  yield* filesAmong(entries);
}

async function* filesAmong(entries) {
  for (const entry of entries) {
    if (entry.isFile) yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
    else if (!isLeftOut(entry.name, (name) => entries.some((other) => other.name === name))) yield* filesIn(entry);
  }
}

function* chosenFiles(files) {
  const paths = new Set(files.map((file) => file.webkitRelativePath));
  for (const file of files) {
    const folders = file.webkitRelativePath.split("/").slice(0, -1);
    const besideIt = (depth) => (name) => paths.has([...folders.slice(0, depth), name].join("/"));
    if (!folders.some((name, depth) => depth && isLeftOut(name, besideIt(depth)))) yield [file.webkitRelativePath, file];
  }
}

async function packed(name, found, form) {
  const [files, most] = [[], form.dataset.mostBytes];
  let size = 0;
  for await (const [path, file] of found) {
    size += file.size;
    if (files.push([path, file]) > MOST_FILES || size > most) {
      throw new RangeError(`${name} holds more than ${MOST_FILES.toLocaleString("en")} files or ${most / 2 ** 20} MB. Leave out build output and large data files.`);
    }
  }
  return zipped(name, files.sort(([one], [other]) => (one < other ? -1 : 1))); // the same files make the same bytes
}

const fieldOf = (form) => form.querySelector(".dropzone input");
const holds = (form) => form.dataset.folders === "hold";

async function send(form, coming) {
  try {
    const chosen = new DataTransfer();
    for (const file of await Promise.all(coming)) chosen.items.add(file);
    fieldOf(form).files = chosen.files;
    if (holds(form)) fieldOf(form).dispatchEvent(new Event("change", { bubbles: true }));
    else form.requestSubmit();
  } catch (error) {
    const textContent = error instanceof RangeError ? error.message : "A file could not be read. Zip the folder and drop that.";
    Object.assign(document.getElementById("trouble"), { textContent, hidden: false });
  }
}

document.addEventListener("drop", (event) => {
  const form = event.target.closest("[data-folders] .dropzone")?.closest("form");
  if (!form) return;
  event.preventDefault();
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const pack = (item, entry = item.webkitGetAsEntry()) => (entry?.isDirectory ? packed(entry.name, filesIn(entry), form) : item.getAsFile());
  const entries = items.map((item) => item.webkitGetAsEntry());
  if (items.length > 1 && !fieldOf(form).multiple) send(form, [packed("work", filesAmong(entries), form)]);
  else if (items.length) send(form, items.map((item) => pack(item)));
});

document.addEventListener("change", ({ target }) => {
  const files = [...(target.files ?? [])];
  if (!target.form?.matches("[data-folders]") || !files.length) return;
  if (!target.webkitdirectory) return holds(target.form) || send(target.form, files);
  send(target.form, [packed(files[0].webkitRelativePath.split("/")[0], chosenFiles(files), target.form)]);
  target.value = "";
});
