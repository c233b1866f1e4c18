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

export function clock(date, seconds = true) {
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: seconds ? "2-digit" : undefined });
}

// As in "Today, 14:02:10".
export function dated(time, seconds = true) {
  const [date, now] = [new Date(time), new Date()];
  const isDaysAgo = (days) => date.toDateString() === new Date(now.getFullYear(), now.getMonth(), now.getDate() - days).toDateString();
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  const day = isDaysAgo(0) ? "Today" : isDaysAgo(1) ? "Yesterday" : date.toLocaleDateString([], { year, month: "short", day: "numeric" });
  return `${day}, ${date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", second: seconds ? "2-digit" : undefined })}`;
}

// The same, inside a sentence.
export const atTime = (time) => dated(time).replace(/^(Today|Yesterday)/, (day) => day.toLowerCase());
