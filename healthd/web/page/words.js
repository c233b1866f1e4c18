export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const nameOf = (path) => path.split("/").pop() || path;
export const capitalised = (text) => text.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());
export const folderOf = (path) => path.slice(0, path.lastIndexOf("/"));
export const isWithin = (path, folder) => `${path}/`.startsWith(`${folder}/`);

export function commonFolder(paths) {
  let folder = folderOf(paths[0]);
  for (const path of paths) while (folder && !isWithin(path, folder)) folder = folderOf(folder);
  return folder;
}

export function inBytes(size) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
  const step = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${Number((size / 1024 ** step).toFixed(1))} ${units[step]}`;
}

export function span(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 129600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

// Making a format takes far longer than using one.
const formats = new Map();

function formatted(date, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat([], options));
  return formats.get(key).format(date);
}

const timeOfDay = (date, seconds) => formatted(date, { hour: "2-digit", minute: "2-digit", second: seconds ? "2-digit" : undefined });

function dayOf(date) {
  const now = new Date();
  const isDaysAgo = (days) => date.toDateString() === new Date(now.getFullYear(), now.getMonth(), now.getDate() - days).toDateString();
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return isDaysAgo(0) ? "Today" : isDaysAgo(1) ? "Yesterday" : formatted(date, { year, month: "short", day: "numeric" });
}

// As in "Today, 14:02:10".
export const dated = (time, seconds = true) => `${dayOf(new Date(time))}, ${timeOfDay(new Date(time), seconds)}`;

// The same, inside a sentence.
export const atTime = (time, seconds) => dated(time, seconds).replace(/^(Today|Yesterday)/, (day) => day.toLowerCase());

// With no day, if it is today.
export const clock = (time, seconds) => atTime(time, seconds).replace("today, ", "");

// A summary from the journal names the day, as in "14:02 on 2026-03-01".
export function withToday(summary) {
  const now = new Date();
  const today = new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  return summary.replace(new RegExp(`(?<=\\d\\d:\\d\\d) on ${today}`), " today");
}
