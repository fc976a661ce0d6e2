// usage: node build.mjs NODE_MODULES FOLDER
//
// Bundles the console, and writes two files into FOLDER: console_files.c, the table of
// src/server/console_files.h, and console-licences.txt, for the libraries that are in it.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, extname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";

const TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

if (process.argv.length !== 4) {
  throw new Error("usage: node build.mjs NODE_MODULES FOLDER");
}
const [modules, folder] = process.argv.slice(2).map((path) => resolve(path));
const here = import.meta.dirname;

function bundle() {
  return createRequire(join(modules, "/"))("./esbuild").build({
    absWorkingDir: here,
    entryPoints: ["src/console.tsx", "src/icon.svg"],
    nodePaths: [modules],
    outdir: "assets",
    entryNames: "[name]-[hash]",
    assetNames: "[name]-[hash]",
    loader: { ".woff2": "file", ".svg": "copy", ".png": "empty" },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome111", "firefox115", "safari16.4"],
    legalComments: "none",
    metafile: true,
    write: false,
    logLevel: "warning",
  });
}

/** The page names each file with its hash, so that a browser may keep those for ever. */
function page(assets) {
  const html = readFileSync(join(here, "src/index.html"), "utf8");
  return html.replace(/\/assets\/(\w+)(\.\w+)/g, (_, name, extension) => {
    const named = ({ path }) => path.startsWith(`/assets/${name}-`) && path.endsWith(extension);
    return assets.find(named).path;
  });
}

function table(files) {
  const arrays = [];
  const rows = [];
  for (const [index, { path, bytes }] of files.entries()) {
    const packed = gzipSync(bytes, { level: 9 });
    const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 20);
    const lines = packed.join(",").replace(/(?:\d+,){40}/g, "$&\n");
    const texts = [path, TYPES[extname(path)], `W/"${hash}"`].map((text) => JSON.stringify(text));
    arrays.push(`static const unsigned char file_${index}[] = {\n${lines}};\n`);
    rows.push(`    {${texts.join(", ")}, file_${index}, ${packed.length}, ${bytes.length}},\n`);
  }
  return (
    `#include "server/console_files.h"\n${arrays.join("")}` +
    `const struct console_file console_files[] = {\n${rows.join("")}    {0},\n};\n`
  );
}

function licences(inputs) {
  const names = inputs.map((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1]);
  const sections = [...new Set(names.filter(Boolean))].sort().map((name) => {
    const read = (file) => readFileSync(join(modules, name, file), "utf8");
    const { version, license } = JSON.parse(read("package.json"));
    const file = readdirSync(join(modules, name)).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) {
      throw new Error(`${name} has no licence file, so it cannot be bundled`);
    }
    return `== ${name} ${version} (${license})\n\n${read(file).trim()}\n`;
  });
  return ["Sightline's console holds these libraries and fonts.\n", ...sections].join("\n");
}

const { outputFiles, metafile } = await bundle();
const notices = licences(Object.keys(metafile.inputs));
const assets = outputFiles.map((file) => ({
  path: `/assets/${basename(file.path)}`,
  bytes: file.contents,
}));
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "console-licences.txt"), notices);
writeFileSync(
  join(folder, "console_files.c"),
  table([{ path: "/index.html", bytes: Buffer.from(page(assets)) }, ...assets]),
);
